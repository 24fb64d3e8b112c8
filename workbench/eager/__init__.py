"""Arrays on a device, and operators that run at once."""
