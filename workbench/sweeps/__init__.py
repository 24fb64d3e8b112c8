"""Many runs of one configuration, here or on a cluster."""
