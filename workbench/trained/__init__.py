"""Networks that were trained elsewhere, or earlier."""
