"""Each kind of value that SOT guards, and each way in which it reaches one."""

import dataclasses
import enum
from collections import OrderedDict, namedtuple

import numpy as np
import paddle
import paddle.distributed as dist
import pytest
from paddle import nn
from paddle_harness import CACHE, Subject, ones, static

RATE = 2
Pair = namedtuple("Pair", "first second")


class Color(enum.Enum):
    RED, BLUE = 1, 2


@dataclasses.dataclass
class Point:
    x: int


class Plain:
    def __init__(self, n):
        self.n = n
        setattr(self, "not a name", n)

    def add(self, x):
        return x + self.n

    def twice(self, x):
        return x * 2


class Derived(Plain):
    def add(self, x):
        return super().twice(x) + self.n


class Tagged(paddle.Tensor):
    pass


def adder(n):
    return lambda x: x + n


def with_rate(x):
    return x * RATE


def relus(kind, count):
    layers = [nn.ReLU() for _ in range(count)]
    return nn.LayerList(layers) if kind is nn.LayerList else kind(*layers)


def in_turn(x, layers):
    for layer in layers:
        x = layer(x)
    return x


def total(x, items):
    for item in items:
        x = x + item
    return x


def tracked(tensor):
    tensor.stop_gradient = False
    return tensor


CASES = {  # a function of a tensor and a value; a value; one that hits its entry; one that misses
    "int": (lambda x, v: x + v, 1000, int("1000"), 1000.0),
    "huge int": (lambda x, v: x + isinstance(v, int), 10**90, 10**90 + 0, 1e90),
    "str": (lambda x, v: x + len(v), "a'\"", "a'\"", "b"),
    "bytes": (lambda x, v: x + isinstance(v, bytes), b"a", b"a", "a"),
    "None": (lambda x, v: x + (v is None), None, None, False),
    "dtype of a tensor": (lambda x, v: x.astype(v.dtype), ones(1), ones(1), ones(1, dtype="int32")),
    "dtype": (lambda x, v: x.astype(v), paddle.int32, paddle.int32, paddle.int64),
    "stop_gradient": (lambda x, v: x + v, ones(2), ones(2), tracked(ones(2))),
    "tensor subclass": (lambda x, v: x + v, *(Tagged(np.ones(n, "f")) for n in (2, 2, 1))),
    "size": (lambda x, v: x + len(v.n), *map(Plain, [ones(2).shape, ones(2).shape, [2, 3]])),
    "list": (total, [1.0, ones(2)], [1.0, ones(2)], [1.0, ones(2), 1.0]),
    "iterated tuple": (lambda x, v: total(x, iter(v)), (1.0,), (1.0,), (2.0,)),
    "named tuple": (lambda x, v: x + v.first, Pair(1.0, 2), Pair(1.0, 2), Pair(3.0, 2)),
    "dict": (lambda x, v: x + v[1], {1: 1.0}, OrderedDict({1: 1.0}), {1: 2.0}),
    "range": (lambda x, v: total(x, v.n), *(Plain(range(n)) for n in (2, 2, 3))),
    "slice": (lambda x, v: x[v], slice(1), slice(1), slice(None)),
    "enum": (lambda x, v: x + (v == Color.RED), Color.RED, Color(1), Color.BLUE),
    "dataclass": (lambda x, v: x + v.x, Point(1.0), Point(1.0), Point(2.0)),
    "attribute": (lambda x, v: x + v.n, Plain(1.0), Plain(1.0), Plain(2.0)),
    "getattr": (lambda x, v: x + getattr(v, "not a name"), Plain(1.0), Plain(1.0), Plain(2.0)),
    "method": (lambda x, v: v.add(x), Plain(1.0), Plain(1.0), Derived(1.0)),
    "super": (lambda x, v: v.add(x), *[Derived(1.0)] * 2, Derived(2.0)),
    "closure": (lambda x, v: v(x), adder(1.0), adder(1.0), adder(2.0)),
    "function": (lambda x, v: x + (v is total), total, total, in_turn),
    "class": (lambda x, v: x + isinstance(1, v), int, int, str),
    "module": (lambda x, v: x + (v is np), np, np, enum),
    "NumPy number": (lambda x, v: x + float(v), np.float32(2), np.float32(2), np.float32(3)),
    "NumPy bool": (lambda x, v: x + 1 if v else x, np.True_, np.True_, np.False_),
    "NumPy array": (
        lambda x, v: x + paddle.to_tensor(v + 1),
        *(np.ones(n, "f") for n in (2, 2, 1)),
    ),
    "Sequential": (lambda x, v: v[-1](x), *[relus(nn.Sequential, 2)] * 2, relus(nn.Sequential, 2)),
    "LayerList": (in_turn, *[relus(nn.LayerList, 2)] * 2, relus(nn.LayerList, 3)),
    "created layer": (lambda x, v: nn.LeakyReLU(v)(-x), 0.5, 0.5, 0.25),
}


@pytest.mark.parametrize("kind", CASES)
def test_kind(host, kind):
    function, first, alike, other = CASES[kind]
    subject = Subject(function)
    assert subject.hits(*[(ones(2), v) for v in (first, alike, other)]) == [False, True, False]
    host.wait()
    assert subject.hits((ones(2), alike), (ones(2), other)) == [True, True]


def test_globals_cells_and_builtins(host, monkeypatch):
    step = 1.0

    def mixed(x, type, G, frame):
        return with_rate(x) + RATE + step + abs(type) + G + frame

    subject, args = Subject(mixed), (ones(2), -1.0, 2.0, 3.0)
    assert subject.hits(args, args) == [False, True]
    host.wait()
    step = 2.0
    assert subject.hits(args, args) == [False, True]
    monkeypatch.setitem(globals(), "RATE", 5.0)
    assert subject.hits(args, args) == [False, True]


def test_an_unassigned_cell_runs_eagerly(host):
    def maybe(x, flag):
        return x + step if flag else x  # noqa: F821

    step, subject = 1.0, Subject(maybe)
    assert not subject(ones(2), True)
    del step
    subject(ones(2), False)


def test_unallocated_tensors(host):
    with paddle.LazyGuard():
        first, second = (nn.Linear(2, 3).weight for _ in range(2))
    subject = Subject(lambda x, v: x + isinstance(v, paddle.Tensor))
    assert subject.hits(*[(ones(2), v) for v in (first, second, ones(2, 3))]) == [
        False,
        True,
        False,
    ]


def test_distributed_tensors(host):
    def is_hit(ranks, placement):
        before = CACHE.translate_count
        rank = compiled(dist.shard_tensor(ones(4, 4), dist.ProcessMesh(ranks), [placement]))
        assert rank == 2
        return CACHE.translate_count == before

    compiled = static(lambda x: len(x.shape))
    assert not is_hit([0, 1], dist.Replicate())
    host.wait()
    assert is_hit([0, 1], dist.Replicate())
    assert not is_hit([0, 1], dist.Shard(0))
    assert not is_hit([0, 1], dist.Partial())
    assert not is_hit([0, 2], dist.Replicate())
