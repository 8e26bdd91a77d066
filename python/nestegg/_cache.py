"""Keeps what was built on disk, safe from builds that run at once or are cut short."""

import hashlib
import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import xxhash
from filelock import FileLock, Timeout

from ._errors import Error
from ._processes import scratch

# `True` for the usual folder, and `False` for none.
Cache = bool | str | os.PathLike[str]
MOST_BYTES = 10 << 30
# Nothing else in the folder is ever removed.
ENTRY = re.compile(r"nestegg-[0-9a-f]{32}(\.draft)?")


def digest(*parts: object) -> str:
    return xxhash.xxh3_128_hexdigest(repr(parts).encode())


def file_digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()
    except OSError as error:
        raise Error(f"cannot read {path}: {error.strerror}") from None


def _folder(cache: Cache) -> Path:
    if not isinstance(cache, bool):
        return Path(cache).absolute()
    usual = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "nestegg", "libraries")
    return Path(os.environ.get("NESTEGG_CACHE") or usual).absolute()


def _lock(entry: Path) -> FileLock:
    return FileLock(entry.with_suffix(".lock"))


def _discard(entry: Path) -> None:
    """The entry goes in one step. A process that has loaded its library keeps it."""
    draft = entry.with_suffix(".draft")
    shutil.rmtree(draft, ignore_errors=True)
    with suppress(FileNotFoundError):
        shutil.rmtree(entry.rename(draft))


def _fill(entry: Path, make: Callable[[Path], None]) -> None:
    _discard(entry)
    draft = entry.with_suffix(".draft")
    draft.mkdir()
    try:
        make(draft)
        for path in draft.iterdir():
            with path.open("rb") as file:
                os.fsync(file.fileno())
        draft.rename(entry)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _trim(folder: Path) -> None:
    """Removes the drafts of killed builds, and the entries least lately used past the limit."""
    entries, total = [], 0
    for entry in (path for path in folder.iterdir() if ENTRY.fullmatch(path.name)):
        with suppress(FileNotFoundError):
            size = sum(file.stat().st_size for file in entry.iterdir())
            entries.append((entry.stat().st_mtime, size, entry))
    for _, size, entry in sorted(entries, reverse=True):
        total += size
        if entry.suffix or total > MOST_BYTES:
            with suppress(Timeout, OSError), _lock(entry).acquire(blocking=False):
                shutil.rmtree(entry) if entry.suffix else _discard(entry)


@contextmanager
def entry(cache: Cache, key: str, files: list[str], make: Callable[[Path], None]) -> Iterator[Path]:
    """A folder with the files, which `make` writes if they are not there yet.

    Nothing removes it before the block ends. Of those that want one key, only the first builds.
    """
    if cache is False:
        with scratch() as folder:
            make(folder)
            yield folder
        return
    found = _folder(cache) / f"nestegg-{key}"
    try:
        found.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        held = _lock(found).acquire()
    except OSError as error:
        raise Error(f"cannot use the cache: {error}; set NESTEGG_CACHE, or cache=False") from None
    with held:
        if not all((found / file).is_file() for file in files):
            _fill(found, make)
            _trim(found.parent)
        with suppress(PermissionError):
            found.touch()
        yield found
