"""The one hash behind cache keys and checksums."""

import hashlib
import json

LENGTH = 32


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:LENGTH]


def digest_of(*values: object) -> str:
    """The digest of strings, numbers, and lists and dicts of them."""
    return digest(json.dumps(values, sort_keys=True).encode())
