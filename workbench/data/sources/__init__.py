"""One reader for each kind of file or folder, and the datasets that load by name."""
