"""A field for each setting: its label, its help and its errors, and what a lesson hides."""
