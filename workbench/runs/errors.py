"""The error of a run that cannot go on."""


class RunError(RuntimeError):
    """A run cannot train, save or open. The message gives the cause and what to do."""
