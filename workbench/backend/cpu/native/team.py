"""The process's one pool of threads, which replays lists of native calls without the GIL.

The calling thread leads. For each call it deals the tasks out in one range per thread; a thread
empties its own range and then helps with the others. A worker that is asleep, or whose core is
taken, therefore delays nobody, and which thread does a task never changes a result.
"""

import ctypes
import os
import threading
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from workbench.backend.cpu.native.cache import keep_forever
from workbench.backend.cpu.native.calls import NativeCall
from workbench.backend.cpu.native.language import WORKSPACE_FLOATS, Ints, Task, helper
from workbench.backend.cpu.native.system import (
    FLUSH_DENORMALS,
    acquire_lock,
    atomic_add,
    atomic_read,
    atomic_swap,
    call_kernel,
    float_mode,
    relax,
    release_lock,
    set_float_mode,
    set_word_at,
    word_at,
)
from workbench.backend.limits import usable_cpus
from workbench.backend.memory import allocate

_LINE = 16  # words between values that different threads write, to keep them off one cache line
_ENTRY, _ARGUMENTS, _THREADS, _UNFINISHED = 0, 1, _LINE, 2 * _LINE  # places on the board
_TICKET, _ASLEEP, _LOCK = 0, 1, 2  # places in a thread's seat
_LOW_HALF = (1 << 32) - 1  # a ticket holds its next task here, and its range's end above
_SPINS = 10_000  # a few tenths of a millisecond
_LEADER_ASLEEP = 1 << 32  # added to the count of unfinished tasks
# Where CPython keeps the items of a tuple, and NumPy the address of an array's data.
_ITEMS, _DATA = tuple.__basicsize__, object.__basicsize__
_NO_MOVES = np.empty(0, np.int64)


class _Shared(NamedTuple):
    board: Ints
    seats: Ints
    acquire: int  # CPython's lock functions: a portable way to sleep that needs no GIL
    release: int


class _Moves(NamedTuple):
    """Each is the place of an address, the number of an array, and a distance from its start."""

    table: Ints
    size: int


def _lead(
    task: Task, shared: _Shared, calls: Ints, count: int, threads: int, moves: _Moves
) -> None:
    """The task's number is how many times to replay. With any moves, it is the `id` of a tuple of
    arrays instead: asking Python for their addresses would take longer than most kernels."""
    for move in range(0, moves.size, 3):
        array = word_at(task.number + _ITEMS + 8 * moves.table[move + 1])
        set_word_at(moves.table[move], word_at(array + _DATA) + moves.table[move + 2])
    mode = float_mode()
    set_float_mode(mode | FLUSH_DENORMALS)
    atomic_swap(shared.board, _THREADS, threads)
    for _ in range(1 if moves.size else task.number):
        for call in range(count):
            entry, arguments, tasks = calls[3 * call], calls[3 * call + 1], calls[3 * call + 2]
            if tasks == 1 or threads == 1:
                for number in range(tasks):
                    call_kernel(entry, arguments, number, task.workspace)
            else:
                _deal(shared, entry, arguments, tasks, threads)
                _take_tasks(Task(0, task.workspace), shared)
                _await_workers(shared)
    set_float_mode(mode)


def _follow(task: Task, shared: _Shared) -> None:
    set_float_mode(float_mode() | FLUSH_DENORMALS)
    seat = task.number * _LINE
    idle = 0
    while True:
        idle = 0 if _take_tasks(task, shared) else idle + 1
        relax()
        if idle > _SPINS:
            atomic_swap(shared.seats, seat + _ASLEEP, 1)
            acquire_lock(shared.acquire, shared.seats[seat + _LOCK])
            idle = 0


@helper
def _deal(shared: _Shared, entry: int, arguments: int, tasks: int, threads: int) -> None:
    shared.board[_ENTRY], shared.board[_ARGUMENTS] = entry, arguments
    atomic_swap(shared.board, _UNFINISHED, tasks)
    for thread in range(threads):
        seat = thread * _LINE
        start, end = tasks * thread // threads, tasks * (thread + 1) // threads
        atomic_swap(shared.seats, seat + _TICKET, end << 32 | start)
        if end > start and atomic_swap(shared.seats, seat + _ASLEEP, 0):
            release_lock(shared.release, shared.seats[seat + _LOCK])


@helper
def _take_tasks(task: Task, shared: _Shared) -> int:
    """Do tasks until none is left to claim. Returns how many this thread did."""
    board, threads, done = shared.board, atomic_read(shared.board, _THREADS), 0
    for offset in range(threads if task.number < threads else 0):
        place = (task.number + offset) % threads * _LINE + _TICKET
        while _has_task(atomic_read(shared.seats, place)):
            ticket = atomic_add(shared.seats, place, 1)
            if _has_task(ticket):  # the leader waits for this task, so the board stays put
                call_kernel(board[_ENTRY], board[_ARGUMENTS], ticket & _LOW_HALF, task.workspace)
                done += 1
    if done and atomic_add(board, _UNFINISHED, -done) == _LEADER_ASLEEP + done:
        release_lock(shared.release, shared.seats[_LOCK])
    return done


@helper
def _has_task(ticket: int) -> bool:
    return ticket & _LOW_HALF < ticket >> 32


@helper
def _await_workers(shared: _Shared) -> None:
    """Whoever does the last task wakes the leader. Windows would stretch a nap to 16 ms."""
    spins = 0
    while spins < _SPINS and atomic_read(shared.board, _UNFINISHED):
        spins += 1
        relax()
    if spins == _SPINS and atomic_add(shared.board, _UNFINISHED, _LEADER_ASLEEP):
        acquire_lock(shared.acquire, shared.seats[_LOCK])


class _Team:
    def __init__(self) -> None:
        self.capacity = os.cpu_count() or 1
        self.in_use = threading.Lock()
        self.workspace = allocate(np, WORKSPACE_FLOATS)
        functions = ctypes.pythonapi.PyThread_acquire_lock, ctypes.pythonapi.PyThread_release_lock
        self.shared = _Shared(
            allocate(np, 3 * _LINE, np.int64),
            allocate(np, self.capacity * _LINE, np.int64),
            *(ctypes.cast(function, ctypes.c_void_p).value or 0 for function in functions),
        )
        self.size = 0

    def grow_to(self, size: int) -> None:
        while self.size < size:
            self.shared.seats[self.size * _LINE + _LOCK] = _new_held_lock()
            if self.size > 0:
                call, workspace = NativeCall(_follow, self.shared), allocate(np, WORKSPACE_FLOATS)
                keep_forever((call, workspace))
                work, task = call.as_function(), (self.size, workspace.ctypes.data)
                threading.Thread(None, work, "workbench-cpu", task, daemon=True).start()
            self.size += 1

    def forget_workers(self) -> None:
        """A forked child has none of the parent's threads."""
        self.shared.seats[:] = 0
        self.size = 0
        self.in_use.release()


def _new_held_lock() -> int:
    lock: int = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThread_allocate_lock", ctypes.pythonapi))()
    ctypes.pythonapi.PyThread_acquire_lock(ctypes.c_void_p(lock), 0)
    return lock


_team = _Team()
if hasattr(os, "register_at_fork"):  # a fork waits for a replay, so no array is half updated
    os.register_at_fork(
        before=_team.in_use.acquire,
        after_in_parent=_team.in_use.release,
        after_in_child=_team.forget_workers,
    )


class Replay:
    """Native calls, each with its number of tasks, ready to run in order."""

    def __init__(
        self, calls: Sequence[tuple[NativeCall, int]], threads: int, moves: Ints = _NO_MOVES
    ) -> None:
        self._calls = list(calls)
        self._threads = min(threads, usable_cpus(), _team.capacity)
        table = np.array([(call.entry, call.arguments, tasks) for call, tasks in calls], np.int64)
        how = self._threads, _Moves(moves, moves.size)
        self._lead = NativeCall(_lead, _team.shared, table, len(table), *how)
        self._run, self._workspace = self._lead.as_function(), _team.workspace.ctypes.data

    def __call__(self, times: int = 1) -> None:
        """With `moves`, it runs once, and takes the `id` of the tuple that they point into."""
        with _team.in_use:
            if _team.size < self._threads:
                _team.grow_to(self._threads)
            self._run(times, self._workspace)
