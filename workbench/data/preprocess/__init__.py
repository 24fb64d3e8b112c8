"""From what was read to what a network sees: checked, matched, split and scaled."""
