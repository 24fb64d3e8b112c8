"""What a store of content does."""

from abc import ABC, abstractmethod


class Store(ABC):
    """Keeps bytes under their hash, and a journal: names that each end in one of its hashes."""

    @abstractmethod
    def write(self, content: bytes) -> str:
        """Returns the hash."""

    @abstractmethod
    def read(self, hash: str) -> bytes:
        """Raises FileNotFoundError if the hash is unknown, and ValueError unless the content
        matches it."""

    @abstractmethod
    def _note(self, entry: str, hash: str) -> None:
        """Add to the journal."""

    @abstractmethod
    def _journal(self) -> list[str]:
        """In any order."""

    def _altered(self, hash: str) -> ValueError:
        return ValueError(f"{hash} in {self} was altered or damaged: it does not match its hash")
