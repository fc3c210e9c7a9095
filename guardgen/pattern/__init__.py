"""Patterns: specs with their constants and names taken out.

C that is built in process is generated from a pattern, so specs that differ only in constants
share one extension, and no value from a running program is written to the build cache.
"""

from guardgen.pattern.extract import extract
from guardgen.pattern.model import Filling, Pattern

__all__ = ["Filling", "Pattern", "extract"]
