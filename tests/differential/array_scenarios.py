"""Random frames over three arrays, with the fields and expressions that relate them."""

import json
import os
import random

import ways

_FRAMES = 12
EXAMPLES = 1 + int(os.environ.get("GUARDGEN_EXAMPLES", "0")) // _FRAMES
NAMES = ("a", "b", "c")
_COMMON = [
    *("{x}.shape[-1] % 2 == 0", "{x}.shape[1] == 2", "{x}.shape[0] == {y}.shape[-1]"),
    *("{x}.dtype == {y}.dtype", "{x}.shape != {y}.shape", "{x}.ndim == 4", "len({x}.shape) < 2"),
    *("{x}.dtype == {lib}.float32", "{x}.dtype in ({lib}.int8, {lib}.float64)"),
]
_CONDITIONS = {
    "numpy": [*_COMMON, "{x}.strides[-1] == {x}.itemsize", "{x}.flags.f_contiguous"],
    "torch": [*_COMMON, "{x}.stride(-1) == 1", "{x}.data_ptr() % 8 == 0", "{x}.numel() > 2"],
}


def _fields(rng, library, others):
    choices = {
        "dtype": ["float32", ["int8", "float64"], *(f"{name}.dtype" for name in others)],
        "shape": [["_", 2], ["...", 2], ["_"] * 4, [3, "..."], *(f"{n}.shape" for n in others)],
        "strides": [["...", 1], *(f"{name}.strides" for name in others)],
        "device": ["cpu", *(f"{name}.device" for name in others)],
        "disjoint": [others, others[:1]],
        "aligned": [8],
        **{flag: [True, False, False] for flag in ("contiguous", "fortran", "channels_last")},
        **({"traced": [True, True, False]} if library == "torch" else {}),
    }
    return {key: rng.choice(choices[key]) for key in rng.sample([*choices], rng.randrange(3))}


def _node(rng, library, depth):
    def condition():
        x, y = rng.sample(NAMES, 2)
        return rng.choice(_CONDITIONS[library]).format(x=x, y=y, lib=library)

    guards = {}
    for name in rng.sample(NAMES, rng.randint(1, 2)):
        beside = rng.choice([{}] * 4 + [{"isinstance": "object"}, {"optional": True}])
        guards[name] = beside | {library: _fields(rng, library, [n for n in NAMES if n != name])}
    node = {"guards": guards, "where": [condition() for _ in range(rng.randrange(2))]}
    if depth:
        return node | {"entries": [_node(rng, library, 0) for _ in range(rng.randint(2, 5))]}
    return node | {"returns": f"({rng.randrange(99)}, {condition()})"}


def assert_all_ways_agree(library, values, seed, builders=()):
    rng = random.Random(seed)
    frames = {
        f"f{place}": {"signature": "(a, b, c)", **_node(rng, library, 1)}
        for place in range(_FRAMES)
    }
    text = json.dumps({"imports": library, "frames": frames})
    oracle, *others = (ways.build(way, text) for way in ("evaluator", "python", "c"))
    others += [build(text) for build in builders]
    hits = 0
    for name in frames:
        for _ in range(150):
            args = [rng.choice(values)] * 3
            args = [rng.choice([it, *rng.sample(values, 2)]) for it in args]
            expected = getattr(oracle, name)(*args)
            hits += expected is not None
            answers = [repr(getattr(guards, name)(*args)) for guards in others]
            assert answers == [repr(expected)] * len(others), (frames[name], args)
    assert hits > 20
