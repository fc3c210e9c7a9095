"""A private, bounded folder of binaries that many processes share.

An entry is the file `<shard>/<key>-<digest of its contents><suffix>`. It appears by a rename and
is checked against its name before each use, so reading takes no lock, and damage is only a miss.
The lock spares other processes from repeating a build that is under way.
"""

import os
import re
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import platformdirs

from guardgen.build.atomic import write_atomically
from guardgen.build.digest import LENGTH, digest
from guardgen.errors import BuildError

T = TypeVar("T")

MAX_BYTES = 128 * 2**20

_ENTRY = re.compile(f"[0-9a-f]{{{LENGTH}}}-[0-9a-f]{{{LENGTH}}}")
_HINT = "  hint: set GUARDGEN_CACHE_DIR to a folder of your own"


def fetch(key: str, suffix: str, make: Callable[[], bytes], use: Callable[[Path], T]) -> T:
    """Call `use` on the file for a key, which `make` fills if need be.

    `make` may itself fetch, with another suffix.
    """
    with _opened() as root:
        shard = root / key[:2]
        if path := _find(shard, key, suffix):
            try:
                return use(path)
            except (OSError, ImportError):
                if path.exists():  # otherwise another process has just evicted it
                    raise

        from filelock import FileLock  # slow to import, and a hit does without

        shard.mkdir(mode=0o700, exist_ok=True)
        with FileLock(shard / f"{suffix}.lock"):
            if not (path := _find(shard, key, suffix)):
                data = make()
                _evict(root, down_to=MAX_BYTES - len(data))
                path = shard / f"{key}-{digest(data)}{suffix}"
                write_atomically({path: data})
            return use(path)


def has(key: str, suffix: str) -> bool:
    """Whether there is a file for the key, or for a longer one that starts with it."""
    with _opened() as root:
        return _find(root / key[:2], key, suffix) is not None


def root() -> Path:
    with _opened() as folder:
        return folder


@contextmanager
def _opened() -> Iterator[Path]:
    chosen = os.environ.get("GUARDGEN_CACHE_DIR") or platformdirs.user_cache_dir("guardgen")
    root = Path(chosen).expanduser().resolve()
    try:
        _make_private(root)
        yield root
    except OSError as error:
        raise BuildError(f"could not build into the cache {root}: {error}\n{_HINT}") from error


def _make_private(root: Path) -> None:
    """Whoever can write to the cache can run code as its user."""
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    status = root.stat()
    if status.st_uid != os.geteuid():
        raise BuildError(f"the cache {root} belongs to another user\n{_HINT}")
    if status.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
        raise BuildError(f"other users can write to the cache {root}\n{_HINT}, or `chmod 700` it")


def _find(shard: Path, key: str, suffix: str) -> Path | None:
    with suppress(FileNotFoundError):
        for path in shard.iterdir():
            if not path.name.startswith(key):
                continue
            if path.name[LENGTH:] == f"-{digest(path.read_bytes())}{suffix}":
                with suppress(OSError):  # a read-only cache still serves hits
                    os.utime(path)
                return path
    return None


def _evict(root: Path, down_to: int) -> None:
    """Remove the least recently used entries, damaged ones and killed builds' drafts included."""
    entries = []
    for path in root.glob("??/*"):
        if _ENTRY.search(path.name):
            with suppress(FileNotFoundError):
                status = path.stat()
                entries.append((status.st_mtime_ns, status.st_size, path))
    total = 0
    for _, size, path in sorted(entries, reverse=True):
        total += size
        if total > down_to:
            path.unlink(missing_ok=True)
