import importlib
import sys

from benchmarks.timing import duration

GROUPS = ("tensors", "launcher", "specialize", "python", "building", "command_line")

for group in sys.argv[1:] or GROUPS:
    module = importlib.import_module(f"benchmarks.{group}")
    print(f"\n{module.__doc__}\n\n| Case | guardgen | Peer | Ratio |\n|---|---|---|---|")
    for case, ours, peer in module.run():
        against = f"{duration(peer)} | {peer / ours:.3g}x" if peer else " | "
        print(f"| {case} | {duration(ours)} | {against} |", flush=True)
