"""Reading the sources of the tasks whose samples have no plain label."""
