"""Writes that a reader sees whole or not at all."""

import os
from collections.abc import Mapping
from pathlib import Path


def write_atomically(files: Mapping[Path, bytes]) -> None:
    """Replace the files, but only once all of their new contents are on the disk.

    A process that has an old file open, or loaded as an extension, keeps the old contents.
    """
    drafts = {path: path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp") for path in files}
    try:
        for path, draft in drafts.items():
            draft.write_bytes(files[path])
        for path, draft in drafts.items():
            draft.replace(path)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)
