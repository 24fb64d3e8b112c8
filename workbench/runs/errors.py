"""The error of a run that cannot go on."""

from pathlib import Path


class RunError(RuntimeError):
    """A run cannot train, save or open. The message gives the cause and what to do."""


class FolderGone(RunError):
    """The run is now only in memory."""

    @classmethod
    def at(cls, path: Path, is_taken: bool) -> "FolderGone":
        return cls(
            f"The run in {path} no longer exists{', and another has taken its place' * is_taken}. "
            "If it was moved, open it there. What is in memory still serves params, predict and "
            "export."
        )


class MissingDefinition(RunError):
    """The run can be read, but computing needs code that its folder does not hold."""


class Diverged(Exception):
    """The loss or the weights are no longer finite."""
