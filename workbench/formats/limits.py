"""The most that a file may ask for. Each limit is above real use, and far below a bomb."""

MOST_UNPACKED_BYTES = 4 << 30
MOST_PIXELS = 150_000_000
MOST_CELLS = 500_000_000
MOST_COLUMNS = 100_000
MOST_GRAPH_BYTES = 64 << 20
MOST_GRAPH_NODES = 100_000

_ALWAYS_UNPACKED_BYTES = 256 << 20
_MOST_RATIO = 250


def check_unpacked(size: int, packed: int) -> None:
    """Refuse to expand `packed` bytes to `size`."""
    most = min(MOST_UNPACKED_BYTES, max(_ALWAYS_UNPACKED_BYTES, _MOST_RATIO * packed))
    if size > most:
        raise ValueError(
            f"it unpacks to more than {most >> 20:,} MiB, the limit for {packed:,} packed bytes"
        )


def check_count(count: int, most: int, what: str) -> None:
    if count > most:
        raise ValueError(f"it has {count:,} {what}, and the limit is {most:,}")
