"""Print the JSON Schema of a spec, for editors.

example:
  guardgen schema > guardgen.schema.json
"""

import argparse

from guardgen.cli.terminal import Status, say


def configure(parser: argparse.ArgumentParser) -> None:
    """This command has no options."""


def run(args: argparse.Namespace) -> Status:
    import json

    from guardgen.spec.schema import schema

    say(json.dumps(schema(), indent=2))
    return Status.DONE
