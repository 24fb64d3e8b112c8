"""A store in an IPFS node, through Kubo's HTTP RPC."""

import time
from typing import Any
from urllib.parse import urlsplit

from workbench.formats import documents
from workbench.formats.damage import blaming
from workbench.formats.ipfs import Cid, read_block
from workbench.formats.limits import MOST_UNPACKED_BYTES, check_count
from workbench.jobs.store import Store

_JOURNAL = "/training-workbench/journal"  # in the node's own file tree
_MOST_BLOCKS, _MOST_ANSWER_BYTES = 100_000, 256 << 20
_THIS_MACHINE = "localhost", "127.0.0.1", "::1"


class KuboStore(Store):
    def __init__(self, url: str, timeout: float) -> None:
        import requests

        self._url, self._timeout = url.rstrip("/").removesuffix("/api/v0"), timeout
        self._session = requests.Session()
        self._session.trust_env = urlsplit(url).hostname not in _THIS_MACHINE  # for proxies

    def __repr__(self) -> str:
        parts = urlsplit(self._url)
        without_password = parts._replace(netloc=parts.netloc.rpartition("@")[2])
        return f"the IPFS node at {without_password.geturl()}"

    def write(self, content: bytes) -> str:
        answer = self._call("add", {"pin": "true"}, {"file": content})
        with blaming(f"The answer of {self}"):
            return documents.member(documents.decode(answer), "Hash", str)

    def read(self, hash: str) -> bytes:
        """Block by block, because Kubo's `cat` serves a damaged file without a word."""
        hash = hash.strip().removeprefix("/ipfs/").removeprefix("ipfs://")
        with blaming(f"{hash!r:.80}"):
            waiting = [Cid.parse(hash)]
        content, blocks = bytearray(), 0
        while waiting:
            block = self._block(cid := waiting.pop(), hash)
            with blaming(hash):
                if not cid.names(block):
                    break
                piece, links = read_block(cid, block)
                content += piece
                waiting += reversed(links)
                check_count(blocks := blocks + len(links), _MOST_BLOCKS, "blocks or more")
                check_count(len(content), MOST_UNPACKED_BYTES, "bytes or more")
        else:
            return bytes(content)
        raise self._altered(hash)

    def _note(self, entry: str, hash: str) -> None:
        self._call("files/cp", {"arg": [f"/ipfs/{hash}", f"{_JOURNAL}/{entry}"], "parents": "true"})

    def _journal(self) -> list[str]:
        try:
            answer = self._call("files/ls", {"arg": _JOURNAL})
        except FileNotFoundError:
            return []
        with blaming(f"The answer of {self}"):
            entries = documents.decode(answer).get("Entries") or ()
            return [documents.member(entry, "Name", str) for entry in entries]

    def _block(self, cid: Cid, hash: str) -> bytes:
        try:
            return self._call("block/get", {"arg": cid.text})
        except FileNotFoundError:
            raise FileNotFoundError(f"{hash} is not in {self}") from None
        except TimeoutError as error:  # a node that is online searches for ever
            raise TimeoutError(f"{error} when asked for {hash}; no peer may have it") from None

    def _call(self, command: str, arguments: dict[str, Any], files: Any = None) -> bytes:
        import requests

        url, deadline = f"{self._url}/api/v0/{command}", time.monotonic() + self._timeout
        silence = TimeoutError(f"There was no answer within {self._timeout:g} s from {self}")
        answer = bytearray()
        try:
            with self._session.post(
                url, params=arguments, files=files, timeout=self._timeout, stream=True
            ) as response:
                for chunk in response.iter_content(1 << 16):
                    answer += chunk
                    check_count(len(answer), _MOST_ANSWER_BYTES, "bytes or more in one answer")
                    if not files and time.monotonic() > deadline:
                        raise silence
        except requests.RequestException:
            if time.monotonic() >= deadline:
                raise silence from None
            raise ConnectionError(
                f"Cannot reach {self}. Start it with `ipfs daemon`, which prints its RPC's address"
            ) from None
        if not response.ok:
            raise self._refusal(command, response.status_code, bytes(answer))
        return bytes(answer)

    def _refusal(self, command: str, status: int, answer: bytes) -> OSError:
        try:
            message = documents.member(documents.decode(answer), "Message", str)
        except ValueError:
            return OSError(f"HTTP status {status} came from {self}. Is that its RPC's address?")
        is_missing = "not found" in message or "does not exist" in message
        return (FileNotFoundError if is_missing else OSError)(
            f"{command} failed on {self}: {message}"
        )
