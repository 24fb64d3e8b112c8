"""The public panels, put together from the views."""
