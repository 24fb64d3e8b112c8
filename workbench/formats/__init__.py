"""File formats: bytes to plain arrays and dicts, and back."""
