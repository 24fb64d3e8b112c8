"""Compiling the kernels while the user still fills in the form."""

import weakref
from collections.abc import Callable

import workbench as wb
from workbench_widgets.core.tasks import Progress, Task

_begun: list[Task] = []


def begin(on_news: Callable[[], None]) -> None:
    """Only a process's first call does anything. A run that starts meanwhile gets the same code."""
    listener = weakref.WeakMethod(on_news)  # the task stays, but must not keep a closed panel

    def tell() -> None:
        if notify := listener():
            notify()

    if not _begun:
        _begun.append(Task(lambda task: wb.compile_kernels(task.report), tell))


def progress() -> Progress | None:
    """None unless something is being compiled."""
    return next((task.progress for task in _begun if not task.is_done), None)
