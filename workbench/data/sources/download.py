"""Fetching a public dataset once, with checksums."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from workbench.base.files import cache_folder
from workbench.data.batches import Progress

_TIMEOUT_SECONDS = 30


def download(
    name: str, mirrors: Sequence[str], checksums: Mapping[str, str], progress: Progress | None
) -> Path:
    """The cache folder that holds the files, after fetching any that are missing or damaged."""
    if own_mirror := os.environ.get("WORKBENCH_DATA_MIRROR"):
        mirrors = [f"{own_mirror.rstrip('/')}/{name}/"]
    folder = cache_folder() / "datasets" / name
    for file, checksum in checksums.items():
        _fetch([mirror + file for mirror in mirrors], checksum, folder / file, progress)
    return folder


def _fetch(urls: list[str], checksum: str, path: Path, progress: Progress | None) -> None:
    import pooch

    failures = []
    for url in urls:
        bar = _ProgressBar(path.name, progress) if progress else True
        downloader = pooch.HTTPDownloader(
            progressbar=bar, chunk_size=1 << 16, timeout=_TIMEOUT_SECONDS
        )
        try:
            pooch.retrieve(url, checksum, path.name, path.parent, downloader=downloader)
            return
        except ValueError:
            failures.append(f"{url} has the wrong checksum")
        except OSError as error:
            failures.append(f"{url}: {error}")
    raise OSError(
        f"Could not download {path.name}. Try again, load a folder with the files, or use "
        f"'fashion-sample', which needs no download. Tried {'; '.join(failures)}"
    )


class _ProgressBar:
    """The part of tqdm that pooch uses."""

    def __init__(self, file: str, report: Progress) -> None:
        self._file, self._report = file, report
        self._received = self.total = 0

    def update(self, count: int) -> None:
        self._received += count
        self._report(self._file, min(self._received, self.total or self._received), self.total)

    def reset(self) -> None:
        self._received = 0

    def close(self) -> None:
        """Nothing is held open."""
