"""Whether this thread records operations, and whether it trains or predicts."""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar

from workbench.ops.plan import Mode

_PREDICTING = Mode()

_recording: ContextVar[bool] = ContextVar("recording", default=False)
_mode: ContextVar[Mode] = ContextVar("mode", default=_PREDICTING)


def is_recording() -> bool:
    """Whether operations on arrays now go on the record for `backward`."""
    return _recording.get()


def is_training() -> bool:
    """Whether Dropout and BatchNorm act as they do in training."""
    return _mode.get().is_train


def current_mode() -> Mode:
    return _mode.get()


@contextlib.contextmanager
def scope(recording: bool, mode: Mode) -> Iterator[None]:
    tokens = _recording.set(recording), _mode.set(mode)
    try:
        yield
    finally:
        _recording.reset(tokens[0])
        _mode.reset(tokens[1])


def record(train_mode: bool = True) -> contextlib.AbstractContextManager[None]:
    """Within the block, operations are recorded so that `backward` can differentiate them.

    Args:
        train_mode: Whether layers such as Dropout act as they do in training.
    """
    return _switched(True, train_mode)


def pause(train_mode: bool = False) -> contextlib.AbstractContextManager[None]:
    """Within the block, nothing is recorded.

    Args:
        train_mode: Whether layers such as Dropout act as they do in training.
    """
    return _switched(False, train_mode)


def train_mode() -> contextlib.AbstractContextManager[None]:
    """Within the block, layers act as in training, recorded or not."""
    return _switched(is_recording(), True)


def predict_mode() -> contextlib.AbstractContextManager[None]:
    """Within the block, layers act as in prediction, recorded or not."""
    return _switched(is_recording(), False)


def set_recording(is_recording: bool) -> bool:
    """Turn recording on or off without a `with` block, and return whether it was on.

    Args:
        is_recording: Whether to record from here on.
    """
    before = _recording.get()
    _recording.set(bool(is_recording))
    return before


def set_training(train_mode: bool) -> bool:
    """Choose training or prediction without a `with` block, and return whether it was training.

    Args:
        train_mode: Whether layers such as Dropout act as they do in training from here on.
    """
    before = _mode.get()
    _mode.set(Mode(bool(train_mode), before.frozen, before.on_moments))
    return before.is_train


def _switched(recording: bool, is_train: bool) -> contextlib.AbstractContextManager[None]:
    return scope(recording, Mode(is_train, (mode := current_mode()).frozen, mode.on_moments))
