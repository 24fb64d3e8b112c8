"""Images that are decoded when a batch needs them."""
