"""`gluon.utils.download`, with which tutorials fetch their files."""

import hashlib
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

from workbench.base.files import PathLike
from workbench.base.settings import check_range
from workbench.compat.namespaces import adds_to
from workbench.gluon import utils

_TIMEOUT_SECONDS = 30


@adds_to(utils)
def check_sha1(filename: PathLike, sha1_hash: str) -> bool:
    """Whether a file has the expected checksum.

    Args:
        filename: The file.
        sha1_hash: Its SHA-1, in hexadecimal digits.
    """
    with Path(filename).open("rb") as file:
        return hashlib.file_digest(file, "sha1").hexdigest() == sha1_hash.lower()


@adds_to(utils)
def download(
    url: str,
    path: PathLike | None = None,
    overwrite: bool = False,
    sha1_hash: str | None = None,
    retries: int = 5,
    verify_ssl: bool = True,
) -> str:
    """Fetch a file unless it is there already, and return its path. It appears only when whole.

    Args:
        url: Its address.
        path: The file to write, or a folder for it. By default it goes into the working folder.
        overwrite: Whether to fetch it even if it is there.
        sha1_hash: The checksum that it must have.
        retries: How many more times to try after a failure.
        verify_ssl: Whether to check the server's certificate.
    """
    check_range("retries", retries, at_least=0)
    if (target := Path(path or "").expanduser()).is_dir():
        target /= Path(urlsplit(url).path).name
    if target.is_dir():
        raise ValueError(f"{url} does not end in a file's name, so give one as the path")
    if target.exists() and not overwrite and _is_right(target, sha1_hash):
        return str(target)
    import pooch

    fetch = pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS, chunk_size=1 << 16, verify=verify_ssl)
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        partial = Path(folder, target.name)
        for _ in range(retries + 1):
            try:
                fetch(url, str(partial), None)
            except OSError as error:
                failure = str(error)
                continue
            if _is_right(partial, sha1_hash):
                return str(partial.replace(target))
            failure = "it has the wrong checksum"
    raise OSError(f"Could not download {url}: {failure}")


def _is_right(file: Path, sha1_hash: str | None) -> bool:
    return not sha1_hash or check_sha1(file, sha1_hash)
