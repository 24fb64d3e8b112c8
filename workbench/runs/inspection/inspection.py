"""`Inspection`: what `Run.inspect` returns."""

from typing import Any, Literal, Unpack

import numpy as np

from workbench.data.inputs import Inputs, read_inputs
from workbench.data.options import Reading
from workbench.runs.inspection import activations, baselines, sequences, weights
from workbench.runs.inspection.boundary import Boundary, boundary
from workbench.runs.inspection.codes import Codes, codes
from workbench.runs.inspection.examples import Examples, examples
from workbench.runs.inspection.grad_cam import HeatMaps, grad_cam
from workbench.runs.inspection.importance import importance
from workbench.runs.inspection.mistakes import Mistakes
from workbench.runs.inspection.sequences import AttentionMap, EmbeddingMap
from workbench.runs.inspection.snapshot import Snapshot
from workbench.runs.inspection.suspects import suspects
from workbench.trained.generation import generate

SplitName = Literal["val", "train", "test"]


class Inspection:
    """A copy of a run at `step`. It computes on the caller's thread, while the run trains on."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self.step = snapshot.position.step
        self.epoch = self.step / snapshot.manifest.steps_per_epoch

    def mistakes(self, split: SplitName | None = None) -> Mistakes:
        """On all of a `split`: by default the validation split, if there is one."""
        return Mistakes(self._snapshot, self._snapshot.split(split))

    def scores(self, split: SplitName | None = None) -> Any:
        """A DataFrame of the metrics on a `split`, as in `mistakes`. Its rows are the network, a
        linear model where the samples are few numbers, and an answer that takes no learning."""
        return baselines.scores(self._snapshot, self._snapshot.split(split))

    def importance(self, split: SplitName | None = None, repeats: int = 3) -> Any:
        """A DataFrame of what changes when one column is shuffled among up to 2,000 rows of a
        `split`, the most important first: the rise in the loss, its standard deviation over so
        many `repeats`, and the change in the main metric."""
        return importance(self._snapshot, self._snapshot.split(split), repeats)

    def suspects(self, count: int = 50) -> Any:
        """As `Run.suspects`, with up to `count` rows."""
        return suspects(self._snapshot, count)

    def examples(
        self, x: Any, count: int = 20, *, skip_damaged: bool = False, **reading: Unpack[Reading]
    ) -> Examples:
        """The first `count` samples of `x` as they are read, each with the network's answer. The
        other arguments are as in `Run.predict`."""
        return examples(self._snapshot, x, count, skip_damaged, dict(reading))

    def layers(self) -> Any:
        """A DataFrame with the root mean square of each layer's weights, and of their gradients
        and updates in the next step. A frozen layer's gradients are NaN."""
        import pandas

        return pandas.DataFrame(weights.sizes(self._snapshot))

    def units(self) -> Any:
        """A DataFrame that counts each activation's units, or channels. On up to 512 training
        samples, a dead one was always 0, and a saturated one nine times in ten within 1% of an
        end of its range."""
        return activations.units(self._snapshot)

    def filters(self) -> np.ndarray:
        """The first layer's weights. Those of a dense unit get the shape of a sample."""
        return weights.first_filters(self._snapshot.learner)

    def feature_maps(self, x: Any) -> dict[str, np.ndarray]:
        """The scaled inputs and each layer's output, for one sample such as `predict` takes."""
        sample = self._one_sample(x, "Feature maps")
        return activations.feature_maps(self._snapshot.learner, sample.samples)

    def grad_cam(self, x: Any, label: Any = None, layer: str | None = None) -> HeatMaps:
        """For images `x`, such as `predict` takes, the places that speak for a class. That is the
        answer, unless a `label` is named. By default the `layer` is the last that has places."""
        return grad_cam(self._snapshot.learner, self._inputs(x), label, layer)

    def attention(self, x: Any) -> dict[str, AttentionMap]:
        """Each attention layer's weights, for one sample `x` such as `predict` takes. A text's
        padding is left out."""
        return sequences.attention(self._snapshot.learner, self._one_sample(x, "Attention maps"))

    def embeddings(self) -> dict[str, EmbeddingMap]:
        """Each embedding's vectors, and a map of them along the two directions in which they
        vary most."""
        return sequences.embeddings(self._snapshot.learner)

    def codes(self, layer: str | None = None, count: int = 1000) -> Codes:
        """What `layer` gives for `count` samples, with a map of that. By default it is the
        narrowest layer, which is an autoencoder's code."""
        return codes(self._snapshot, layer, count)

    def generate(
        self,
        prompt: str = "",
        length: int = 200,
        temperature: float = 1.0,
        seed: int | None = None,
        *,
        top_k: int | None = None,
    ) -> str:
        """`prompt` and `length` more characters. The arguments are as in `Run.generate`."""
        estimates, intake = self._snapshot.estimates, self._snapshot.manifest.data.intake
        return generate(estimates, intake, prompt, length, temperature, top_k, seed)

    def boundary(self, side: int = 100) -> Boundary:
        """The predictions on a grid of `side` by `side`, for data with two features."""
        return boundary(self._snapshot, side)

    def _inputs(self, x: Any) -> Inputs:
        card = self._snapshot.manifest.card
        return read_inputs(x, card.intakes, card.options(False, {}))

    def _one_sample(self, x: Any, subject: str) -> Inputs:
        inputs = self._inputs(x)
        if (count := min(map(len, inputs.samples.values()))) != 1:
            raise ValueError(f"{subject} are of one sample, not of {count:,}")
        return inputs

    def __repr__(self) -> str:
        return f"<Inspection at step {self.step:,}>"
