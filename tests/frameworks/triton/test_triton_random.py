"""Seeded random kernels and calls. TRITON_SEEDS sets how many."""

import os
import random
import runpy

import pytest
import torch
import triton
import triton.language as tl
from triton_harness import outcome_of
from triton_kernels import X, Y

import guardgen

HALF = torch.ones(64, dtype=torch.float16)
VALUES = {
    "pointer": [X, Y, X, Y, HALF, Y[4:], Y[1:], None],
    "int": [1, 2, 16, 17, 48, 0, -3, 2**31 + 16],
    "float": [0.5, -0.0, 1e-9],
    "bool": [True, False],
    "tuple": [(X, 3), (Y, 16), (X, 1)],
    "constant": [1, 2, True, "a", None, tl.float16, (1, 2)],
}
ANNOTATIONS = {"int": ["tl.int64", "tl.int32"], "float": ["tl.float64", "tl.float16"]}
OPTIONS = [{}, {}, {}, {"num_warps": 2}, {"maxnreg": 64}, {"launch_pdl": True}]


def random_kernel(rng, path):
    """The kernel, and the kind of each parameter that a call has to fill."""
    kinds = {f"a{i}": rng.choice([*VALUES, "int", "pointer"]) for i in range(rng.randint(1, 9))}
    parameters = []
    for name, kind in kinds.items():
        annotation = rng.choice(["", "", "", *ANNOTATIONS.get(kind, [])])
        annotation = "tl.constexpr" if kind == "constant" else annotation
        parameters.append(f"{name}: {annotation}" if annotation else name)
    parameters += ["size=5", "TUNED: tl.constexpr = 1", "GUESSED: tl.constexpr = 0"]
    path.write_text(
        f"import triton.language as tl\ndef kernel(out, {', '.join(parameters)}):\n"
        "    tl.store(out, size + TUNED + GUESSED)\n"
    )
    names = [name for name in kinds if kinds[name] != "constant"]
    kernel = triton.jit(
        runpy.run_path(str(path))["kernel"],
        do_not_specialize=rng.sample(names, len(names) // 3),
        do_not_specialize_on_alignment=rng.sample(names, len(names) // 3),
    )
    configs = [triton.Config({"TUNED": size}, num_warps=size) for size in (1, 2)]
    layers = [
        triton.autotune(configs, key=[name for name in names if kinds[name] == "int"][:1]),
        triton.heuristics({"GUESSED": lambda args: len(args) % 2}),
    ]
    for layer in rng.sample(layers, rng.randint(0, 2)):
        kernel = layer(kernel)
    return kernel, kinds


def random_calls(rng, kernel, kinds):
    """Each differs from the one before in one argument, which is where a missing guard shows."""
    values = {name: rng.choice(VALUES[kind]) for name, kind in kinds.items()}
    positional, options = rng.randint(0, len(values)), {}
    for _ in range(10):
        name = rng.choice(list(kinds))
        values[name] = rng.choice(VALUES[kinds[name]])
        if rng.random() < 0.2:
            positional, options = rng.randint(0, len(values)), rng.choice(OPTIONS)
        args, kwargs = list(values.values())[:positional], dict(list(values.items())[positional:])
        grid = rng.choice([(2,), (3, 4), [1, 2, 3], (0,), lambda meta: (meta["TUNED"], len(meta))])
        yield lambda g=grid, a=args, k=kwargs | options: kernel[g](X, *a, **k)


@pytest.mark.parametrize("seed", range(int(os.environ.get("TRITON_SEEDS", "4"))))
def test_launches_are_the_same(seed, recorder, tmp_path):
    rng = random.Random(seed)
    calls = list(random_calls(rng, *random_kernel(rng, tmp_path / "kernel.py")))
    for call in calls:  # so that tuning is over
        outcome_of(recorder, call)
    stock = {call: outcome_of(recorder, call) for call in calls}
    with guardgen.accelerate("triton") as host:
        for _ in range(4):
            before = host.report()
            for call in rng.sample(calls, len(calls)):
                assert outcome_of(recorder, call) == stock[call]
            host.wait()
        report = host.report()
    assert (report.kept, report.fallbacks) == (0, before.fallbacks), report
    assert report.calls - before.calls == sum(type(it) is str for _, it in stock.values()) > 0, (
        stock
    )
