"""Which values a deduced guard tells apart, and which changes it sees."""

import array
import collections
import dataclasses
import datetime
import decimal
import enum
import fractions
import functools
import io
import logging
import math
import pathlib
import random
import re
import sys
import threading
import types
import weakref

import numpy as np
import pytest
from specialising import baking, compiles, ignore, specialised

import guardgen
from guardgen.jit import UnguardableError, guard_attributes, register

RATE = 2
TABLE = {"k": [1]}
WEIGHTS = np.ones(2)
Point = collections.namedtuple("Point", "x y")


@dataclasses.dataclass
class Config:
    size: int
    tags: list = dataclasses.field(default_factory=list)


class Colour(enum.Enum):
    RED = 1
    BLUE = 2


class Slotted:
    __slots__ = ("__private", "public")

    def __init__(self, **slots):
        for name, value in slots.items():
            setattr(self, name, value)

    def __eq__(self, other):
        return True


class Sloppy(int):
    def __eq__(self, other):
        return True


class Masked(list):
    def __getitem__(self, place):
        return 0

    def __iter__(self):
        return iter(())


def unaligned():
    return np.frombuffer(bytearray(17), "f8", offset=1)


def read_only():
    return np.frombuffer(bytes(16), "f8")


def cyclic():
    items = [1]
    items.append(items)
    return items


def zone(hours):
    return datetime.timezone(datetime.timedelta(hours=hours))


def samples():
    """Values that must all be told apart, made afresh."""
    shared = [1]
    return [
        *(None, True, 1, 1.0, 1j, "1", b"1", ..., 10**5000, "x" * 999, math.inf, math.nan),
        *((), [], {}, set(), frozenset(), (1,), [1], {1}, {1: 1}, {True: 1}, {1: [1]}, {1: [2]}),
        *([shared, shared], [[1], [1]], cyclic(), list(range(99)), dict.fromkeys(range(99))),
        *({int: 1}, {str: 1}, {int: 2}, {Colour.RED}, {Colour.BLUE}, {(1, 2): 1}, {math.inf: 1}),
        *(range(2), range(3), slice(1), slice(1.0), slice([1]), slice([2])),
        *(collections.deque([1]), collections.deque([1], 5), collections.deque([2])),
        *(collections.OrderedDict(a=1, b=2), collections.OrderedDict(b=2, a=1)),
        *(collections.defaultdict(int), collections.defaultdict(list), collections.Counter("a")),
        *(types.MappingProxyType({1: 1}), types.MappingProxyType({1: 2})),
        *(bytearray(b"1"), bytearray(b"2"), array.array("b", [1]), array.array("B", [1])),
        *(Point(1, 2), Point(1, 3), Config(1), Config(1, [2]), Colour.RED, Colour.BLUE),
        *(Slotted(), Slotted(public=1), Slotted(public=2), Slotted(_Slotted__private=1)),
        *(Sloppy(1), Sloppy(2), Masked([1]), Masked([2])),
        *(types.SimpleNamespace(a=1), types.SimpleNamespace(**{"a b": 1})),
        *(decimal.Decimal("1.0"), decimal.Decimal("1.00"), fractions.Fraction(1, 3)),
        *(datetime.datetime(2000, 1, 1, h, tzinfo=zone(h)) for h in (1, 2)),
        *(datetime.timedelta(1), pathlib.PurePath("a"), re.compile("a"), re.compile("a", re.I)),
        *(int, Config, list[int], list[str], len, math.sin, math, np.sin, np.sum, ignore),
        *(Config(1).__eq__, Config(2).__eq__, "a".join, "b".join, str.join, int.from_bytes),
        *(weakref.ref(Config), weakref.ref(Colour), logging.getLogger("a")),
        *(np.ones(2), np.ones(3), np.ones(2, "f4"), np.ones(4)[::2], np.ones(2, ">f8")),
        *(unaligned(), read_only(), np.ones(2, "i1"), np.ones(()), np.ones(2, object)),
        *(np.ones(2, "U1"), np.ones(2, "U2"), np.ones(2, "i4,i4"), np.ones(2, "i4,f4")),
        *(np.ones((2, 2)), np.ones((2, 2)).T, np.ma.masked_array([1.0, 1.0])),
        *(np.float64(1), np.float32(1), np.float32(2), np.str_("1"), np.True_),
        *(np.dtype("f4"), np.dtype("f8"), np.dtype("i4,i4"), np.float32),
    ]


def test_different_values_miss_and_equal_ones_hit():
    kernel = specialised(ignore)
    assert [n for n, value in enumerate(samples()) if not compiles(kernel, value)] == []
    assert [n for n, value in enumerate(samples()) if compiles(kernel, value)] == []
    kernel.cache.warm()
    assert [n for n, value in enumerate(samples()) if compiles(kernel, value)] == []


def test_a_captured_spec_is_an_ordinary_one(build):
    def scale(x, config, *rest, dict=WEIGHTS, **options):
        return np.sin(x) * RATE + len(rest)

    x, config = np.ones(2), Config(1, [{1, 2}])
    spec, externs = guardgen.capture(scale, x, config, 1.5, mode={int: x})
    assert guardgen.loads(spec.dumps()) == spec
    config.tags[0].add(3)
    guard = build(spec.dumps(), **externs).scale
    assert guard(x, Config(1, [{1, 2}]), 1.5, mode={int: x}) == 0
    assert guard(x, config, 1.5, mode={int: x}) is None


def helper(x, offset=0, *, sign=1):
    return sign * (x * RATE + offset + getattr(helper, "extra", 0))


@functools.lru_cache(maxsize=0)
def cached():
    return TABLE["k"][0]


class Base:
    factor = 1

    def run(self):
        return self.factor * self.size

    @property
    def size(self):
        return RATE

    @staticmethod
    def fixed():
        return 1


class Derived(Base):
    pass


class Other(Base):
    factor = 7


settings = types.ModuleType("jit_settings")
settings.level = 1
instance = Derived()


def reads_everything():
    import jit_settings

    return (
        [helper(n) for n in (1,)],
        cached(),
        abs(-1),
        math.pi,
        id(WEIGHTS),
        (settings.level, getattr(settings, "optional", None), jit_settings.level),
        (instance.run(), instance.fixed(), bool(instance), hasattr(instance, "flag")),
    )


@pytest.mark.parametrize(
    "change",
    [
        lambda m: m.setitem(globals(), "RATE", 3),
        lambda m: m.setitem(globals(), "helper", lambda x: 9),
        lambda m: m.setitem(globals(), "abs", str),
        lambda m: m.setitem(globals(), "WEIGHTS", np.ones(2)),
        lambda m: m.setitem(TABLE, "k", [5]),
        lambda m: m.setattr(helper, "__defaults__", (4,)),
        lambda m: m.setitem(helper.__kwdefaults__, "sign", -1),
        lambda m: m.setattr(helper, "__code__", (lambda x, offset, *, sign: 8).__code__),
        lambda m: m.setattr(helper, "extra", 1, raising=False),
        lambda m: m.setattr(math, "pi", 3),
        lambda m: m.setattr(settings, "level", 2),
        lambda m: m.setattr(settings, "optional", 2, raising=False),
        lambda m: m.setitem(sys.modules, "jit_settings", types.SimpleNamespace(level=6)),
        lambda m: m.setattr(Base, "factor", 5),
        lambda m: m.setattr(Derived, "factor", 5, raising=False),
        lambda m: m.setattr(Base, "size", property(lambda self: 11)),
        lambda m: m.setattr(Base, "fixed", staticmethod(lambda: 2)),
        lambda m: m.setattr(Base, "__bool__", lambda self: False, raising=False),
        lambda m: m.setattr(instance, "__class__", Other),
        lambda m: m.setitem(vars(instance), "flag", 1),
    ],
)
def test_a_change_to_what_the_function_reads_is_seen(change, monkeypatch, warm_reader):
    before = warm_reader()
    assert not any(compiles(warm_reader) for _ in range(4))
    change(monkeypatch)
    assert warm_reader() == reads_everything() != before


@pytest.fixture(params=["python", "c"])
def warm_reader(request, monkeypatch):
    monkeypatch.setitem(sys.modules, "jit_settings", settings)
    kernel = specialised(reads_everything, baking, backend=request.param)
    kernel()
    kernel.cache.warm()
    return kernel


def test_a_change_of_bases_is_seen():
    class Changing(Derived):
        pass

    kernel = specialised(lambda: Changing.factor, baking)
    assert kernel() == 1
    Changing.__bases__ = (Other,)
    assert kernel() == 7


def test_a_function_inside_a_librarys_decorator_is_followed(monkeypatch):
    kernel = specialised(np.errstate(all="ignore")(lambda: RATE), baking)
    assert kernel() == 2
    monkeypatch.setitem(globals(), "RATE", 3)
    assert kernel() == 3


def test_special_attributes_are_followed_whatever_wraps_them(monkeypatch):
    class Layer:
        __version__ = 1

        @guardgen.specialize(baking)
        def __call__(self):
            return RATE

    layer = Layer()
    kernel = specialised(lambda: (layer(), layer.__version__), baking)
    assert kernel() == (2, 1)
    monkeypatch.setitem(globals(), "RATE", 3)
    assert kernel() == (3, 1)
    Layer.__version__ = 2
    assert kernel() == (3, 2)


def test_cells_are_seen_assigned_or_not():
    def read():
        try:
            return later
        except NameError:
            return "unassigned"

    kernel = specialised(read, baking)
    assert kernel() == "unassigned"
    later = 1
    assert kernel() == 1
    later = 2
    assert kernel() == 2


def test_a_changed_builtin_is_seen():
    names = {"__builtins__": {"len": len}}
    kernel = specialised(eval("lambda: len('ab')", names), baking)
    assert kernel() == 2
    names["__builtins__"]["len"] = str
    assert kernel() == "ab"


def test_the_functions_own_defaults_are_seen():
    def fn(n=1, *, items=[1]):  # noqa: B006
        return n, [*items]

    kernel = specialised(fn, baking)
    assert kernel() == kernel(1) == kernel(n=1) == (1, [1])
    assert kernel.cache.compiles == 1
    fn.__kwdefaults__["items"].append(2)
    assert kernel() == (1, [1, 2])
    fn.__defaults__ = (5,)
    assert (kernel(), kernel(1)) == ((5, [1, 2]), (1, [1, 2]))


def test_recursion_and_cycles_terminate():
    @guardgen.specialize(baking)
    def factorial(n):
        return n * factorial(n - 1) if n else 1

    ring = types.SimpleNamespace()
    ring.next = types.SimpleNamespace(next=ring)
    assert (factorial(4), factorial(3), factorial.cache.compiles) == (24, 6, 5)
    kernel = specialised(ignore)
    assert [compiles(kernel, ring), compiles(kernel, ring)] == [True, False]


@pytest.mark.parametrize("count", [1, 9])
def test_an_argument_that_becomes_a_global_array_misses(count):
    known = [np.ones(2) for _ in range(count)]
    kernel = specialised(lambda x: any(x is each for each in known), baking)
    assert [kernel(np.ones(2)), kernel(known[-1]), kernel(np.ones(2))] == [False, True, False]
    assert kernel.cache.compiles == 2


def test_objects_and_functions_are_pinned_unless_asked():
    def make(n):
        return lambda: n

    kernel, loose = specialised(ignore), specialised(ignore, specialize_object=False)
    values = [Derived(), Derived(), make(1), make(1), make(2)]
    assert all(compiles(kernel, value) for value in values)
    assert [compiles(loose, value) for value in values] == [True, False, True, False, True]


def test_other_callables_can_be_specialised():
    owner = Derived()
    for fn in (owner.run, functools.partial(Base.run, owner)):
        kernel = specialised(fn, baking)
        for owner.factor in (1, 3):
            assert kernel() == owner.factor * RATE


@pytest.mark.parametrize(
    "options, first, hits, misses",
    [
        ({"specialize_scalar": False}, [1, "a"], [[2, "b"]], [[2.0, "b"], [1]]),
        ({"specialize_container": False}, {"k": 1}, [{"k": 2}], [{"j": 1}, {"k": ""}]),
        ({"specialize_container": False}, 1, [], [2]),
        ({"mutable": "value[1]"}, (1, 2), [(1, 3)], [(2, 2), (1, 2.0)]),
        ({"mutable": 'value["n"]'}, {"n": 1, "m": 1}, [{"n": 2, "m": 1}], [{"n": 1, "m": 2}]),
        ({"mutable": ["value.size"]}, Config(1), [Config(2)], [Config(1, [1])]),
        ({"specialize_scalar": False, "constant": "value[0]"}, [1, 2], [[1, 3]], [[2, 2]]),
        ({"constant": "value"}, np.ones(2), [np.ones(2)], [np.zeros(2)]),
        ({"dynamic_length": "value"}, [1, 2], [[], [3, 4, 5]], [[1.0], (1, 2)]),
        ({"dynamic_length": "value"}, {"a": 1, "b": ""}, [{"c": "x"}], [{"a": None}]),
        ({"dynamic_length": "value"}, [np.ones(2)], [[np.ones(2)] * 2], [[np.ones(3)]]),
        ({"dynamic_length": "value"}, [], [], [[1]]),
    ],
)
def test_options_and_markers(options, first, hits, misses):
    kernel = specialised(ignore, **options)
    kernel(first)
    assert not any(compiles(kernel, value) for value in [first, *hits])
    assert all(compiles(kernel, value) for value in misses)


def test_options_do_not_loosen_globals_but_markers_do(monkeypatch):
    pinned = specialised(lambda: RATE, specialize_scalar=False)
    marked = specialised(lambda: RATE, mutable="RATE")
    assert pinned() == marked()
    monkeypatch.setitem(globals(), "RATE", 3)
    assert (compiles(pinned), compiles(marked)) == (True, False)


def test_bad_markers_are_refused():
    with pytest.raises(ValueError, match=r"`valeu\.x` is marked, but the call reads nothing"):
        specialised(ignore, constant="valeu.x")(1)
    with pytest.raises(ValueError, match="`n` cannot be both"):
        specialised(ignore, constant="n", mutable="n")


@pytest.mark.parametrize(
    "value",
    [iter([1]), (n for n in ()), io.BytesIO(), random.Random(), memoryview(b"")],
    ids=lambda value: type(value).__name__,
)
def test_hidden_state_is_refused(value):
    with pytest.raises(UnguardableError, match=r"cannot guard `value\[0\]`.*constant=\["):
        specialised(ignore)([value])
    with pytest.raises(UnguardableError, match="cannot guard `value`"):
        guardgen.capture(lambda: value)
    kernel = specialised(ignore, constant="value")
    assert [compiles(kernel, value), compiles(kernel, value)] == [True, False]


def test_a_value_that_is_too_deep_is_refused():
    nested = functools.reduce(lambda inner, _: [inner], range(200), [])
    with pytest.raises(UnguardableError, match="nested too deeply"):
        guardgen.capture(ignore, nested)


def test_locks_and_loggers_do_not_get_in_the_way():
    lock, log = threading.Lock(), logging.getLogger(__name__)

    def fn(x):
        with lock:
            log.debug("called")
            print(end="", file=sys.stderr)

    kernel = specialised(fn)
    assert [compiles(kernel, 1), compiles(kernel, 1)] == [True, False]


def test_an_installed_package_is_followed_on_request(monkeypatch):
    import string

    plain = specialised(lambda: string.capwords)
    followed = specialised(lambda: string.capwords, follow="string")
    assert plain() is followed()
    monkeypatch.setattr(string.capwords, "__defaults__", ("-",))
    assert (compiles(plain), compiles(followed)) == (False, True)


@pytest.mark.parametrize("by_name", [False, True])
def test_a_registered_rule_serves_subclasses(by_name):
    class Stream(io.BytesIO):
        pass

    class Child(Stream):
        pass

    @register(f"{__name__}.{Stream.__qualname__}" if by_name else Stream)
    def guard_stream(trace):
        trace.guard_type()
        trace.attr("getvalue").call().guard()
        guard_attributes(trace)

    kernel = specialised(ignore)
    assert [compiles(kernel, Child(data)) for data in (b"a", b"a", b"b")] == [True, False, True]
