"""Each kind of argument: Triton's key tells the same values apart, and the bytes are the same."""

import collections
import dataclasses
import enum
import runpy

import numpy
import pytest
import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor
from triton_harness import DIRECT, LAUNCHER, TRITON
from triton_kernels import X, Y, any_constant, anything, copy, fill, fresh

INTS = [0, 1, 2, 16, -16, -1, 2**31 - 1, 2**31, -(2**31), -(2**31) - 1, 2**63 - 1]
Pair = collections.namedtuple("Pair", "first second")


def each(kernel, values, route=DIRECT):
    """A scenario that passes each value, and then each again now that all have entries."""

    def scenario(launch):
        for value in [*values, *values]:
            launch(lambda: kernel[(1,)](X, value), route)  # noqa: B023

    return scenario


@pytest.mark.parametrize("option", [None, "do_not_specialize", "do_not_specialize_on_alignment"])
def test_ints_of_every_class(compare, option):
    compare(each(fresh(anything, **{option: ["value"]} if option else {}), INTS))


def test_ints_beyond_64_bits(compare):
    kernel = fresh(anything)

    def scenario(launch):
        for value in (2**63, 2**64 - 16, -(2**63)):
            assert launch(lambda: kernel[(1,)](X, value), LAUNCHER)[0]  # noqa: B023
        for value in (2**64, -(2**63) - 16):
            assert launch(lambda: kernel[(1,)](X, value), TRITON)[1][0] is OverflowError  # noqa: B023

    compare(scenario)


def test_values_that_compare_equal_are_told_apart(compare):
    compare(each(fresh(anything), [1, True, 1.0, False, 0, -0.0, float("nan"), 1e300, None]))


def test_none_is_in_the_key(compare):
    kernel = fresh(copy)

    def scenario(launch):
        lines = [launch(lambda: kernel[(1,)](X, source, 5, 16)) for source in (Y, None, Y)]  # noqa: B023
        assert lines[0] == lines[2] != lines[1]

    compare(scenario)


def test_tensors(compare):
    dtypes = [torch.float16, torch.bfloat16, torch.int8, torch.bool, torch.float8_e4m3fn]
    tensors = [Y, Y[1:], Y[4:], Y[:0], Y.view(16, 16).t(), torch.nn.Parameter(Y)]
    compare(each(fresh(anything), tensors + [torch.empty(8, dtype=dtype) for dtype in dtypes]))


def test_alignment_that_is_not_specialised(compare):
    compare(each(fresh(anything, do_not_specialize=["value"]), [Y, Y[1:]]))
    compare(each(fresh(anything, do_not_specialize_on_alignment=["value"]), [Y, Y[1:]]))


class Subclass(torch.Tensor):
    pass


class Moving:
    """Not torch's, and at another address whenever the test says so."""

    dtype, address = torch.float32, 0

    def data_ptr(self):
        return self.address


def test_wrappers_and_subclasses(compare):
    wrapped = [triton.reinterpret(Y, dtype) for dtype in (tl.int32, tl.uint32)]
    compare(
        each(
            fresh(anything),
            [*wrapped, triton.reinterpret(Y[1:], tl.int32), Y.as_subclass(Subclass)],
        )
    )


def test_an_object_whose_address_changes(compare):
    kernel, pointer, tensor = fresh(anything), Moving(), torch.ones(4)
    tensor.data_ptr = pointer.data_ptr

    def scenario(launch):
        for pointer.address in (4096, 4100, 0, 8192):
            assert launch(lambda: kernel[(1,)](X, pointer)) == launch(
                lambda: kernel[(1,)](X, tensor)
            )

    compare(scenario)


def test_a_lazy_copy_gets_memory_of_its_own(compare):
    kernel = fresh(fill)

    def scenario(launch):
        lines, _ = launch(lambda: kernel[(1,)](X, 2.0))
        clones = [torch._lazy_clone(X.clone()) for _ in range(2)]
        clones.append(torch._lazy_clone(clones[0]))
        kernel[(1,)](clones[0], 2.0)
        assert not torch._C._is_cow_tensor(clones[0])
        return lines

    compare(scenario)


def test_tuples(compare):
    values = [(Y, 3), (Y, 16), (Y, 1), (Y[1:], 3), (3, (Y, None, 2.5)), Pair(Y, 3), (Y, 3, 4)]
    compare(each(fresh(anything), [*values, (tl.constexpr(2), 5), (tl.constexpr(3), 5)]))


@triton.jit
def annotated(
    out: tl.const, a: tl.int8, b: tl.int16, c: tl.int64, d: tl.uint8, e: tl.uint16, f: tl.uint32,
    g: tl.uint64, h: tl.float16, i: tl.bfloat16, j: tl.float64, k: tl.int1, m: "*fp32",  # noqa: F722
):  # fmt: skip
    pass


def test_annotations(compare):
    def scenario(launch):
        usual = [X, 5, -300, 2**40, 200, 60000, 2**31 + 3, 7, 1.1, 1.1, 1.1, True, Y]
        assert launch(lambda: annotated[(1,)](*usual))[0]
        odd = {1: -5, 2: 2**20 + 1, 4: -3, 7: 2**63 + 3, 8: 1e9, 9: 3, 10: True, 12: 4096}
        for place, value in odd.items():
            args = [*usual[:place], value, *usual[place + 1 :]]
            launch(lambda: annotated[(1,)](*args), None)  # noqa: B023

    compare(scenario)


class Mode(enum.Enum):
    FAST, EXACT = 1, 2


@dataclasses.dataclass(frozen=True)
class Tile:
    rows: int


def test_constants(compare):
    plain = [
        2,
        3,
        1,
        True,
        False,
        0.5,
        "a",
        "b",
        None,
        (1, 2),
        (1, 3),
        Pair(4, 5),
        numpy.float64(2.5),
    ]
    others = [
        tl.float16,
        tl.dtype("fp32"),
        tl.constexpr(7),
        Mode.FAST,
        Mode.EXACT,
        Tile(1),
        Tile(2),
    ]
    compare(each(fresh(any_constant), [*plain, *others, torch.float16]))


@triton.jit
def double(x):
    return x * 2


@triton.jit
def halve(x):
    return x / 2


@triton.jit
def apply(out, function):
    tl.store(out, function(tl.load(out)))


def test_functions_as_constants(compare):
    def scenario(launch):
        first, kernel = fresh(double), fresh(apply)
        before = launch(lambda: kernel[(1,)](X, first))
        assert launch(lambda: kernel[(1,)](X, halve)) != before
        first._unsafe_update_src(first.src.replace("2", "3"))
        assert launch(lambda: kernel[(1,)](X, first)) != before

    compare(scenario)


class Mutable:
    def __init__(self):
        self.size = 1

    def __hash__(self):
        return self.size

    def __repr__(self):
        return f"Mutable({self.size})"


def test_a_constant_that_may_change_is_left_to_triton(compare):
    kernel, value = fresh(any_constant), Mutable()

    def scenario(launch):
        for value.size in (1, 2):
            launch(lambda: kernel[(1,)](X, value), TRITON)

    report = compare(scenario, warns="`VALUE` is a Mutable")
    assert (report.kept, report.replaced) == (2, 0)
    assert report.calls == report.fallbacks > 0


@triton.jit
def load_tile(out, descriptor):
    tl.store(out, tl.sum(descriptor.load([0, 0])))


def test_tensor_descriptors(compare):
    tiles = [(Y.view(16, 16), [8, 8]), (X.view(8, 32), [8, 8]), (Y.view(16, 16), [8, 16])]
    report = compare(each(load_tile, [TensorDescriptor.from_tensor(*it) for it in tiles], LAUNCHER))
    assert "calls Triton's launcher, as it takes a tensordesc" in str(report)


def test_keywords_and_defaults(compare):
    kernel = fresh(fill)
    calls = [
        lambda: kernel[(1,)](X, 2),
        lambda: kernel[(1,)](X, 2, 32),
        lambda: kernel[(1,)](X, value=2),
        lambda: kernel[(1,)](X, BLOCK=32, value=16),
        lambda: kernel[(1,)](X, value=32, BLOCK=16),
        lambda: kernel[(1,)](**{"".join(["o", "ut"]): X, "value": 2}),
        lambda: kernel.run(X, 2, warmup=False, BLOCK=32, grid=(3,)),
    ]
    compare(lambda launch: [launch(call) for call in calls * 2])


@triton.jit
def odd_names(device, type, int, G, bind: tl.constexpr):
    tl.store(device, type + int + G)


@triton.jit
def takes_debug(out, debug: tl.constexpr):
    tl.store(out, 1)


def test_parameters_may_have_any_name(compare):
    compare(lambda launch: launch(lambda: odd_names[(1,)](X, 2, 3, 4, bind=5)))
    compare(lambda launch: launch(lambda: takes_debug[(1,)](X), TRITON), "the parameter `debug`")


def test_more_arguments_than_any_layout_has(compare, tmp_path):
    names = ", ".join(f"spare_{number}" for number in range(80))
    (tmp_path / "wide.py").write_text(f"def wide({names}):\n    pass\n")
    kernel = triton.jit(runpy.run_path(str(tmp_path / "wide.py"))["wide"])
    calls = [[X, 2] * 39 + [X, 16], [X, 2] * 39 + [Y[1:], 2], [X, 2] * 40, [X] * 3 + [None] * 77]
    compare(lambda launch: [launch(lambda: kernel[(1,)](*args)) for args in calls])  # noqa: B023


@triton.jit
def collecting(out, *values):
    tl.store(out, 1)


def test_collected_arguments(compare):
    """Before 3.8 they are one parameter like any other."""
    calls = [lambda: collecting[(1,)](X, 2), lambda: collecting[(1,)](X, Y, 16, 2.5)]

    def scenario(launch):
        for call in calls:
            lines, _ = launch(call, None)
            launch(call, DIRECT if lines else None)

    compare(scenario)


def test_calls_that_python_or_triton_refuse(compare):
    kernel = fresh(fill)
    calls = [
        lambda: kernel[(1,)](X),
        lambda: kernel[(1,)](X, 2, 16, 4),
        lambda: kernel[(1,)](X, 2, value=2),
        lambda: kernel[(1,)](X, 2, colour=2),
        lambda: kernel[(1,)](X, "text"),
        lambda: kernel[(1,)](X, 2, [16]),
        lambda: kernel[(1,)](X, 2, stream=1),
        lambda: kernel[(1,)](*[X] * 2000),
        lambda: kernel[(1,)](X, 2, grid=(1,)),
        lambda: kernel[(1,)](X, 2, warmup=False),
        lambda: kernel.run(X, 2, grid=(1,)),
    ]

    def scenario(launch):
        launch(lambda: kernel[(1,)](X, 2))
        for call in calls:
            assert launch(call, None)[0] == []

    compare(scenario)
