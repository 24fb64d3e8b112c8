"""What a run is: its settings, how far it has come, and what was changed on the way."""
