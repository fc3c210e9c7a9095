"""C back end, one check at a time, without the cost of the call. The peer is Dynamo's leaf."""

from collections.abc import Iterator

from torch._C._dynamo.guards import RootGuardManager

import guardgen
from benchmarks import dynamo
from benchmarks.check_cases import CASES, Case
from benchmarks.timing import Result, extremes, race, versus

_COUNT = 32


def _time(case: Case) -> tuple[Result, Result]:
    """Each side checks many arguments in one call. It is also timed with no check on them."""
    value = case.make()
    call = {f"a{number}": case.make() for number in range(_COUNT)}
    signature = f"({', '.join(call)})"
    guards = "".join(f"      {name}: {case.checks}\n" for name in call)
    text = f"externs: [value]\nframes:\n  bare:\n    signature: {signature}\n"
    text += f"  f:\n    signature: {signature}\n    guards:\n{guards}"
    ours = guardgen.compile(guardgen.loads(text), "c", {"value": value})
    root, bare = RootGuardManager(), RootGuardManager()
    for name in call:
        dynamo.item(bare, name, None)
        if case.leaf:
            case.leaf(dynamo.item(root, name, None), value)
        else:
            dynamo.item(root, name, None).add_lambda_guard(case.written_by_hand(value), [""], None)
    assert ours.f(**call) == 0 and root.check(call)
    names = {"f": ours.f, "bare": ours.bare, "root": root.check, "empty": bare.check}
    names |= {"call": call, "values": tuple(call.values())}
    statements = ["f(*values)", "bare(*values)", "root(call)", "empty(call)"]
    with_ours, without, with_peer, peer_without = race(statements, names, calls=_COUNT)
    hit = Result(case.name, with_ours - without, with_peer - peer_without)

    call["a0"] = case.near_miss
    assert ours.f(**call) is None and not root.check(call)
    names["values"] = tuple(call.values())
    return hit, versus(case.name, "f(*values)", "root(call)", names)


def run() -> Iterator[Result]:
    hits, misses = zip(*map(_time, CASES), strict=True)
    yield from hits
    yield from extremes("A whole call that nearly passes", list(misses))
