"""A module for each kind of picture that a task can ask for."""
