"""The reader of each form."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from workbench.data.dataset import Dataset, Split
from workbench.data.forms.masks import open_masks
from workbench.data.forms.series import open_series
from workbench.data.forms.tags import open_tags
from workbench.data.forms.texts import open_corpus, open_texts
from workbench.data.forms.unlabelled import open_inputs
from workbench.data.options import Options
from workbench.data.sources.opening import Tabular, as_loaded, open_source
from workbench.data.tasks import TASKS, Form

_READERS: dict[Form, Callable[[Any, Options], Dataset | Tabular]] = {
    "labels": open_source,
    "tags": open_tags,
    "inputs": open_inputs,
    "masks": open_masks,
    "corpus": open_corpus,
    "texts": open_texts,
    "series": open_series,
}


def open_for_task(source: Any, options: Options) -> Dataset | Tabular:
    """As `open_source`, in the form that the chosen task needs."""
    form = TASKS.create(options.task).form if options.task else "labels"
    if isinstance(source, Split) and form != "labels":
        return replace(as_loaded(source), _task=options.task)
    is_ready = isinstance(source, Dataset) and source._bound_task.form == form
    return source if is_ready else _READERS[form](source, options)
