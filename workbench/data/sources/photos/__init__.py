"""Sets of photos as people keep them: in folders, beside tables, or in records."""
