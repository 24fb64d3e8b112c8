"""The one state behind the panels, and the screen that shows it in a browser."""
