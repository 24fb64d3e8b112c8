"""From the arguments of `Run` to a new folder."""
