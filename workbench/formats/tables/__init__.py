"""Tables in any of their forms. This imports pyarrow, so import it late."""
