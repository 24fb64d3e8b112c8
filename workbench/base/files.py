"""Where cached files go, and how files are written so that a crash cannot tear or mix them."""

import contextlib
import filecmp
import json
import os
import shutil
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import BinaryIO

PathLike = str | os.PathLike[str]

PARTIAL_SUFFIX = ".partial"

# Files that belong together are staged in a hidden folder, which one rename commits.
_COMMITTED_SUFFIX = ".committed"
_PLAN, _NEW, _OLD = "plan.json", "new", "old"

_IN_USE = 5, 32, 145  # Windows' codes for a file that someone has open, and for its folder
_PAUSES = [0.001, 0.003, 0.01, 0.03] + [0.1] * 20  # in seconds


def cache_folder() -> Path:
    """The root of the kernel and download caches."""
    if chosen := os.environ.get("WORKBENCH_CACHE_DIR"):
        return Path(chosen)
    import platformdirs  # late, so that a checkout runs with next to nothing installed

    return Path(platformdirs.user_cache_dir("training-workbench", appauthor=False))


def move(source: Path, target: Path) -> None:
    """Rename a file or a folder. A file that is already at `target` is replaced."""
    _once_closed(lambda: source.replace(target), source, target)


def remove(path: Path) -> None:
    """Delete a file, if it is there."""
    _once_closed(lambda: path.unlink(missing_ok=True), path)


def _once_closed(change: Callable[[], object], *paths: Path) -> None:
    """Windows changes no file that is open, but a reader or a virus scanner is soon done."""
    for pause in _PAUSES:
        try:
            change()
            return
        except OSError as error:
            is_in_use = getattr(error, "winerror", None) in _IN_USE
            if not (is_in_use or isinstance(error, BlockingIOError)):
                raise
            time.sleep(pause)
    names = " or ".join(str(path) for path in paths if path.exists() and path.name[0] != ".")
    raise PermissionError(
        f"{names or paths[0]} is open in some program, or is read-only. Close it, and try again."
    )


def write_atomically(path: Path, content: bytes) -> None:
    """Afterwards `path` holds all of `content`, or is as it was."""
    with writing_atomically(path) as file:
        file.write(content)


@contextlib.contextmanager
def writing_atomically(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once the block has ended well."""
    partial = _partial_in(path.parent)
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        move(partial, path)
    finally:
        with contextlib.suppress(OSError):
            partial.unlink(missing_ok=True)
    sync_folder(path.parent)


def write_together(
    folder: Path, contents: Mapping[str, bytes | None], keep_old_in: str | None = None
) -> None:
    """`writing_together` for contents that are at hand, by name. None removes a file."""
    with writing_together(folder, list(contents), keep_old_in) as staging:
        for name, content in contents.items():
            if content is not None:
                (staging / name).write_bytes(content)


@contextlib.contextmanager
def writing_together(
    folder: Path, names: Sequence[str], keep_old_in: str | None = None
) -> Iterator[Path]:
    """A staging folder, whose files replace all the `names` in `folder` once the block has ended
    well. Those that it lacks are removed. The old ones move to the subfolder `keep_old_in`, if any.

    After a crash, a reader that first calls `finish_writing` finds all the old files or all the
    new ones. Other readers may find some missing, but never a mixture. Those that matter most
    should lead `names`: they are the first to go, and the last to come.
    """
    for path in (folder / name for name in names if (folder / name).is_dir()):
        raise IsADirectoryError(f"{path} is a folder, so no file can take its name")
    (stage := _partial_in(folder)).mkdir()
    try:
        (new := stage / _NEW).mkdir()
        yield new
        finish_writing(folder, tuple(names))
        changed = [n for n in names if keep_old_in or not _are_alike(folder / n, new / n)]
        written = [name for name in changed if (new / name).exists()]
        for name in written:
            with (new / name).open("r+b") as file:
                os.fsync(file.fileno())
        if keep_old_in or len(changed) > 1 or written != changed:
            _carry_out(_commit(stage, changed, keep_old_in), changed, keep_old_in)
        elif written:
            move(new / written[0], folder / written[0])
            sync_folder(folder)
    finally:
        shutil.rmtree(stage, ignore_errors=True)


def finish_writing(folder: Path, prefix: str | tuple[str, ...] = "") -> None:
    """Complete any `writing_together` that was cut short after its commit, and that concerns a
    file in `folder` whose name starts with `prefix`."""
    for stage in folder.glob(f".*{_COMMITTED_SUFFIX}"):
        names, keep_old_in = _read_plan(stage)
        if any(name.startswith(prefix) for name in names):
            try:
                _carry_out(stage, names, keep_old_in)
            except OSError as error:
                raise OSError(
                    f"The writing of {folder / names[0]} was cut short, and cannot be finished "
                    f"from {stage.name}: {error}"
                ) from None


def sync_folder(folder: Path) -> None:
    """Make renames durable. Windows and some network file systems cannot open a folder."""
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _partial_in(folder: Path) -> Path:
    return folder / f".{uuid.uuid4().hex}{PARTIAL_SUFFIX}"


def _are_alike(old: Path, new: Path) -> bool:
    if old.exists() and new.exists():
        return os.access(old, os.R_OK) and filecmp.cmp(old, new, shallow=False)
    return old.exists() == new.exists()


def _commit(stage: Path, names: Sequence[str], keep_old_in: str | None) -> Path:
    (stage / _OLD).mkdir()
    sync_folder(stage / _NEW)
    plan = {"names": names, "keep_old_in": keep_old_in}
    write_atomically(stage / _PLAN, json.dumps(plan).encode())
    move(stage, committed := stage.with_suffix(_COMMITTED_SUFFIX))
    sync_folder(stage.parent)
    return committed


def _read_plan(stage: Path) -> tuple[list[str], str | None]:
    """No names if it has been carried out, or if it would reach beyond its folder."""
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
        plan = json.loads((stage / _PLAN).read_bytes())
        names, keep_old_in = list(plan["names"]), plan["keep_old_in"]
        are_plain = all(Path(name).name == name != ".." for name in (*names, keep_old_in or _OLD))
        folders = stage, stage / _NEW, stage / _OLD, stage.parent / (keep_old_in or stage.name)
        if are_plain and not any(path.is_symlink() for path in folders):
            return names, keep_old_in
    return [], None


def _carry_out(stage: Path, names: Sequence[str], keep_old_in: str | None) -> None:
    """Everyone at work holds the plan open, so that on Windows its removal waits for them all.
    A file that one of them is still moving could not be opened there."""
    try:
        plan = (stage / _PLAN).open("rb")
    except (FileNotFoundError, PermissionError):
        pass  # another has finished, and is removing it
    else:
        with plan:
            _swap_files(stage, names, keep_old_in)
    with contextlib.suppress(OSError):
        remove(stage / _PLAN)
    shutil.rmtree(stage, ignore_errors=True)


def _swap_files(stage: Path, names: Sequence[str], keep_old_in: str | None) -> None:
    """It can be repeated, and by several processes at once. Files leave only through a folder
    that is removed before any new one comes, so a latecomer cannot take a new one away."""
    folder, old = stage.parent, stage / _OLD
    if keep_old_in and old.exists():
        (folder / keep_old_in).mkdir(exist_ok=True)
    for name in names:
        if not (folder / name).is_dir():
            _move_if_there(folder / name, old / name)
        if keep_old_in:
            _move_if_there(old / name, folder / keep_old_in / name)
        else:
            remove(old / name)
    with contextlib.suppress(FileNotFoundError):
        # Renaming it would not stop a move into it that has already begun.
        _once_closed(lambda: _remove_folder(old), old)
    for name in reversed(names):
        if not (folder / name).exists():  # or it was written after the crash, and is newer
            _move_if_there(stage / _NEW / name, folder / name)
    sync_folder(folder)


def _remove_folder(folder: Path) -> None:
    """On Windows a removed folder stays while anyone has it open, and in Wine files still enter."""
    folder.rmdir()
    if folder in folder.parent.iterdir():
        raise BlockingIOError(f"{folder} is still open")


def _move_if_there(source: Path, target: Path) -> None:
    with contextlib.suppress(FileNotFoundError):
        move(source, target)


def append_lines(path: Path, lines: bytes, check: Callable[[], None], sync: bool = False) -> None:
    """Add whole lines to a file whose last one may be torn. `check` is called once it is open."""
    with path.open("a+b", buffering=0) as file:
        check()
        if file.seek(0, os.SEEK_END):
            file.seek(-1, os.SEEK_END)
            lines = lines if file.read(1) == b"\n" else b"\n" + lines
        while lines:
            lines = lines[file.write(lines) :]
        if sync:
            os.fsync(file.fileno())


def size_of(path: Path) -> int:
    """In bytes, and 0 if there is no such file."""
    return stamp_of(path)[0]


def stamp_of(path: Path) -> tuple[int, int]:
    """What changes when a file is written, or a folder gains or loses one."""
    try:
        status = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return 0, 0
    return status.st_size, status.st_mtime_ns
