"""The buttons that drive a run, and the views of what it has made."""
