"""The graph that a run trains, with its loss and its parameters."""
