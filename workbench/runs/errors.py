"""The error of a run that cannot go on."""


class RunError(RuntimeError):
    """A run cannot train, save or open. The message gives the cause and what to do."""


class MissingDefinition(RunError):
    """The run can be read, but computing needs code that its folder does not hold."""


class Diverged(Exception):
    """The loss or the weights are no longer finite."""
