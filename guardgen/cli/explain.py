"""Say why a call selects its entry, or misses.

For each entry that does not hold: the source that fails, what was expected,
what was found, and the line of the spec. The calls are Python. They can use
the spec's imports and whatever -s and -f define, as can the spec's externs.

examples:
  guardgen explain rows.yaml 'scale_rows(x, x[0], 2.0)' \\
      -s 'import numpy; x = numpy.ones((4, 8), "float32")'
  guardgen explain model.yaml 'forward(model, batch)' -f make_model.py
"""

import argparse

from guardgen.cli.calls import add_call_options, read_calls, user_code
from guardgen.cli.terminal import Colour, Status, say


def configure(parser: argparse.ArgumentParser) -> None:
    add_call_options(parser)


def run(args: argparse.Namespace) -> Status:
    from guardgen.evaluate.explanation import explain_frame

    workload = read_calls(args)
    for number, call in enumerate(workload.calls):
        with user_code(f"`{call.text}`"):
            explanation = explain_frame(call.frame, workload.operands, call.args, call.kwargs)
        if len(workload.calls) > 1:
            say(f"\n{call.text}" if number else call.text, Colour.BOLD)
        headline, *details = str(explanation).splitlines()
        say(headline, Colour.YELLOW if explanation.entry is None else Colour.GREEN)
        for line in details:
            say(line)
    return Status.DONE
