"""Tables as datasets. This imports pyarrow, so import it late."""
