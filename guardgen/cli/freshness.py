"""`build --check` and `diff`: the same comparison, shown in two ways."""

import argparse
import shlex
import sys
from collections.abc import Callable

from guardgen.cli.options import target_words
from guardgen.cli.specs import generate_all
from guardgen.cli.terminal import Status, say
from guardgen.output.stamp import State
from guardgen.output.survey import Change, survey


def compare(args: argparse.Namespace, show: Callable[[Change], None]) -> Status:
    """Show each file that is not fresh, and then the command that refreshes them."""
    modules = generate_all(args.specs, args.backend, args.portable)
    if modules is None:
        return Status.FAILED
    changes = survey(args.output, modules)
    if not changes:
        return Status.DONE
    for change in changes:
        show(change)
    sys.stdout.flush()

    states = {change.state for change in changes}
    command = ["guardgen", "build", *target_words(args)]
    advice = "to refresh"
    if State.EDITED in states:
        command.append("--force")
        advice += " and discard the edits"
    if State.FOREIGN in states:
        advice += ", move away what guardgen did not write, then"
    else:
        advice += ","
    say(f"{advice} run: {shlex.join(command)}", to=sys.stderr)
    return Status.STALE
