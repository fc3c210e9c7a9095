"""C back end, torch tensors. The peer is Dynamo's C++ guard tree."""

from collections.abc import Iterator

from benchmarks import dynamo
from benchmarks.specs import guard_for, tensor_calls
from benchmarks.timing import Result, race, versus

_SCAN = """
for arguments in dicts:
    for check in checks:
        if check(arguments):
            break
"""


def run() -> Iterator[Result]:
    (call,) = tensor_calls(1)
    check = dynamo.tree_for(call).check
    assert check(call)
    names = {"f": guard_for([call], "c"), "check": check, "call": call, **call}
    yield versus("Two tensors and an int", "f(x, w, n)", "check(call)", names)
    yield versus("The same, by keyword", "f(x=x, w=w, n=n)", "check(call)", names)
    names |= {"miss": call | {"n": 0}}
    yield versus("The same, a miss at the int", "f(x, w, 0)", "check(miss)", names)

    calls = tensor_calls(64)
    checks = [dynamo.tree_for(call).check for call in calls]
    assert [[check(call) for check in checks].index(True) for call in calls] == list(range(64))
    names = {"f": guard_for(calls, "c"), "checks": checks, "dicts": calls}
    names |= {"tuples": [tuple(call.values()) for call in calls]}
    ours = "for x, w, n in tuples: f(x, w, n)"
    yield versus("64 entries, each hit in turn", ours, _SCAN, names, calls=64)

    names = {}
    for count in (4, 1024):  # both are given 1,024 sets of tensors, which fill the cache alike
        names[f"f{count}"] = guard_for(tensor_calls(count), "c")
        calls = [call for _ in range(1024 // count) for call in tensor_calls(count)]
        names[f"tuples{count}"] = [tuple(call.values()) for call in calls]
    loops = [f"for x, w, n in tuples{count}: f{count}(x, w, n)" for count in (4, 1024)]
    for case, time in zip(("4", "1,024"), race(loops, names, calls=1024), strict=True):
        yield Result(f"{case} entries, each hit in turn", time)
