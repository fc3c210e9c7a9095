import argparse
import importlib
import warnings

from benchmarks.timing import duration

GROUPS = (
    *("whole_calls", "torch_host", "attention", "launcher", "specialize", "dispatching"),
    *("tensors", "models", "portable", "python", "interfaces", "checks", "python_checks"),
    *("building", "command_line"),
)

parser = argparse.ArgumentParser(prog="python -m benchmarks")
parser.add_argument("groups", nargs="*", default=GROUPS, metavar="GROUP")
parser.add_argument("--save", action="store_true", help="write them to docs/performance.md")
arguments = parser.parse_args()
warnings.filterwarnings("ignore", ".* keeps recompiling")  # some add entries on purpose

for group in arguments.groups:
    module = importlib.import_module(f"benchmarks.{group}")
    lines = ["| Case | guardgen | Peer | Ratio |", "|---|---|---|---|"]
    print(f"\n{module.__doc__}\n", *lines, sep="\n")
    for case, ours, peer in module.run():
        against = f"{duration(peer)} | {peer / ours:.3g}x" if peer else "|"
        lines.append(f"| {case} | {duration(ours)} | {against} |")
        print(lines[-1], flush=True)
    if arguments.save:
        importlib.import_module("benchmarks.page").save(group, "\n" + "\n".join(lines) + "\n\n")
