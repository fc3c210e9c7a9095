"""The `guardgen` command."""

from guardgen.cli.app import main

__all__ = ["main"]
