"""Windows' rule that an open file is neither replaced nor deleted, on any system."""

import contextlib
import os
from pathlib import Path
from unittest import mock

_SHARING_VIOLATION = 32


@contextlib.contextmanager
def reading(path):
    """`path`, opened for reading. Until that file is closed, changes to it are refused."""
    with Path(path).open("rb") as file, contextlib.ExitStack() as patches:

        def guarded(change):
            def attempt(*paths, **options):
                if not file.closed and Path(path).resolve() in (Path(p).resolve() for p in paths):
                    error = PermissionError("The file is being used by another process")
                    error.winerror = _SHARING_VIOLATION
                    raise error
                return change(*paths, **options)

            return attempt

        for name in () if os.name == "nt" else ("replace", "rename", "unlink"):
            patches.enter_context(mock.patch.object(os, name, guarded(getattr(os, name))))
        yield file
