"""List the costliest and the most failing guards over some calls.

Each call is evaluated guard by guard, from top to bottom. The counts are exact.
The times are the evaluator's: they show which properties, predicates and
comparisons are slow, and not how fast the generated code is. The calls, -s and
-f are as for `guardgen explain`.

example:
  guardgen profile rows.yaml 'scale_rows(x, x[0])' 'scale_rows(x, x[0], 2.0)' \\
      -s 'import numpy; x = numpy.ones((4, 8), "float32")'
"""

import argparse

from guardgen.cli.calls import add_call_options, read_calls, user_code
from guardgen.cli.terminal import Colour, Status, say


def configure(parser: argparse.ArgumentParser) -> None:
    add_call_options(parser)
    parser.add_argument(
        "-n",
        "--repeat",
        type=_positive,
        default=20,
        metavar="N",
        help="how often to make each call (default: %(default)s)",
    )
    parser.add_argument(
        "--top",
        type=_positive,
        default=10,
        metavar="N",
        help="the most rows in each table (default: %(default)s)",
    )


def run(args: argparse.Namespace) -> Status:
    from guardgen.evaluate.statistics import Profiler, Statistics

    workload = read_calls(args)
    called = [f for f in workload.spec.frames if any(call.frame is f for call in workload.calls)]
    for number, frame in enumerate(called):
        statistics = Statistics()
        profiler = Profiler(frame, workload.operands, statistics)
        for call in [call for call in workload.calls if call.frame is frame] * args.repeat:
            with user_code(f"`{call.text}`"):
                profiler(*call.args, **call.kwargs)
        say(f"\n{frame.name}" if number else frame.name, Colour.BOLD)
        say(statistics.report(args.top))
    return Status.DONE


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a positive whole number, not {text!r}")
    return int(text)
