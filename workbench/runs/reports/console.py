"""What `fit` prints: a block rewritten in place, or plain lines where nothing can be rewritten."""

import sys
import time
from collections.abc import Callable, Mapping
from typing import Any, TextIO

from workbench.runs.state.progress import Progress
from workbench.runs.storage.events import Event

_REDRAW_SECONDS = 0.1
_PLAIN_SECONDS = 30  # a log still shows signs of life in a long epoch


class Console:
    """A subscriber that prints."""

    def __init__(self, progress: Callable[[], Progress], stream: TextIO) -> None:
        self._progress, self._stream = progress, stream
        self._metrics: dict[str, Any] = {}
        self._shown = time.monotonic()
        self._lines: list[Any] = []
        self._height = _rewritable_lines(stream)

    def __call__(self, event: Event) -> None:
        if event.kind == "compiling":
            self.close()
            self._print(event.message)
        elif event.kind in ("progress", "epoch"):
            self._metrics |= event.values
            patience = _REDRAW_SECONDS if self._height else _PLAIN_SECONDS
            if event.kind == "epoch" or time.monotonic() - self._shown >= patience:
                self._show(event)
        elif event.values.get("state") == "paused":
            self.close()
            self._print(f"Paused at epoch {event.epoch:.2f}, with a checkpoint.")
        elif event.values.get("state") == "stopped" and event.message:
            self.close()
            self._print(event.message)

    def close(self) -> None:
        while self._lines:
            self._lines.pop(0).close()

    def _show(self, event: Event) -> None:
        progress = self._progress()
        minutes, seconds = divmod(round(progress.seconds), 60)
        epoch = f"{event.epoch:g}" if event.kind == "epoch" else f"{event.epoch:.1f}"
        speed = self._metrics["samples_per_sec"]
        status = f"epoch {epoch}/{progress.epochs}  {minutes}:{seconds:02d}  {speed:,.0f} samples/s"
        scores = scores_text(self._metrics)
        self._shown = time.monotonic()
        if self._height == 0:
            self._print(f"{status}  {scores}")
        else:
            self._redraw(
                progress, [status, scores] if self._height == 2 else [f"{status}  {scores}"]
            )

    def _redraw(self, progress: Progress, texts: list[str]) -> None:
        from tqdm import tqdm

        layouts = ["|{bar:10}| {desc}", "{desc}"]
        self._lines = self._lines or [
            tqdm(total=1, file=self._stream, position=row, bar_format=layouts[row])
            for row in range(self._height)
        ]
        for line, text in zip(self._lines, texts, strict=True):
            line.n = progress.step / progress.steps
            line.set_description_str(text)

    def _print(self, text: str) -> None:
        print(text, file=self._stream, flush=True)


def _rewritable_lines(stream: TextIO) -> int:
    if not type(stream).__module__.startswith("ipykernel"):
        return 2 if stream.isatty() else 0
    # nbconvert, which would keep every version of a line, is known by taking no input.
    request = sys.modules["IPython"].get_ipython().kernel.get_parent()
    return 1 if request.get("content", {}).get("allow_stdin", True) else 0


def scores_text(metrics: Mapping[str, Any]) -> str:
    parts = []
    for split in ("train", "val"):
        own = {k.partition("_")[2]: v for k, v in metrics.items() if k.startswith(f"{split}_")}
        own = {k: v for k, v in own.items() if k not in ("logloss", "mse") or v != own["loss"]}
        own.pop("rmse", None)  # the line is long enough, and the history has it
        if own:
            parts.append(
                f"{split} " + " ".join(f"{name} {value:.4f}" for name, value in own.items())
            )
    return "  ".join(parts)
