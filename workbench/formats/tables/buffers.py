"""Handing a file's content to pyarrow's readers."""

import pyarrow as pa


def arrow_copy(content: bytes, start: int = 0) -> pa.Buffer:
    """`content[start:]` in memory that Arrow owns.

    Arrow's threads may let go of their input after a read has returned. Letting go of Python's
    bytes takes the GIL, which crashes a process that is exiting or stopping tracemalloc.
    """
    source = memoryview(content)[start:]
    copy = pa.allocate_buffer(len(source))
    pa.FixedSizeBufferWriter(copy).write(source)
    return copy
