"""A call keeps nothing, and operands of identity are held weakly."""

import contextlib
import gc
import sys
import weakref

import numpy as np
import pytest
from tables import guards_fixture, one

guards = guards_fixture(
    """
    frames:
      temporary:
        signature: (x)
        entries:
          - guards: {x.temp.n: {equals: 0}}
          - guards: {x.temp.n: {equals: 1}}
          - guards: {x.temp.n: {equals: 2}}
      busy:
        signature: (x, *rest, last=None, **named)
        guards:
          x.items: {len: n, each: {any_of: [{is: None}, {.step: {}}]}}
          x.array: {numpy: {dtype: float64, shape: [n]}, array: {shape: [n]}}
        entries:
          - guards:
              x.table: {keys: [k], contains: [k], '["k"]': {equals: [1000.5, big]}}
              x.step: {equals: 1}
          - distinct: [x, x.items, "x.items[:]"]
            where: ["(x.big + n, [x.table])[0] * x.big > x.step > 1", "x.step == 2"]
          - guards:
              x: {no_attr: [absent], has_attr: [table]}
              x.items: {repr: "[]"}
          - guards:
              rest: {len: 1}
              named: {lacks: [k]}
            where: ["dict(a=x.items, b=last) and x.step == 3"]
    """
)


@pytest.fixture
def no_collector():
    """What is released must not wait for the cycle collector."""
    gc.disable()
    yield
    gc.enable()


class Model:
    def forward(self):
        pass


class Stepping:
    """Gives its `step`, or raises it."""

    def __init__(self, outcome, **attributes):
        vars(self).update(attributes, outcome=outcome)

    @property
    def step(self):
        if isinstance(self.outcome, type):
            try:
                raise KeyError(self)
            except KeyError as error:
                raise self.outcome(self) from error
        return self.outcome


def busy_argument(step, inner):
    items, table = [None, Stepping(inner)], {"k": [float("1000.5"), "".join("big")]}
    return Stepping(step, items=items, table=table, array=np.zeros(2), big=int("9" * 30))


def call_busy(guards, x):
    with contextlib.suppress(KeyboardInterrupt):
        return guards.busy(x, x.items, last=x.table, other=x.array)
    return "interrupted"


PATHS = [
    (1, 0, 0),
    (2, 0, 1),
    (3, 0, 3),
    (4, 0, None),
    (ValueError, 0, None),
    (1, ValueError, None),
    (KeyboardInterrupt, 0, "interrupted"),
    (1, KeyboardInterrupt, "interrupted"),
]


@pytest.mark.parametrize(("step", "inner", "answer"), PATHS)
def test_reference_counts_are_restored(guards, no_collector, step, inner, answer):
    x = busy_argument(step, inner)
    watched = [x, x.items, x.items[1], x.table, x.table["k"], *x.table["k"], x.array, x.big]
    before = [sys.getrefcount(value) for value in watched]
    assert call_busy(guards, x) == answer
    assert [sys.getrefcount(value) for value in watched] == before


@pytest.mark.parametrize(("step", "inner", "answer"), PATHS)
def test_memory_does_not_grow(guards, no_collector, step, inner, answer):
    x, calls = busy_argument(step, inner), 30

    def growth():
        gc.collect(0)
        before = sys.getallocatedblocks()
        assert all(call_busy(guards, x) == answer for _ in range(calls))
        gc.collect(0)
        return sys.getallocatedblocks() - before

    assert any(growth() < calls / 2 for _ in range(100))  # free lists and caches fill at first


def test_call_that_does_not_fit_keeps_nothing(guards, no_collector):
    value = object()
    before = sys.getrefcount(value)
    with contextlib.suppress(TypeError):
        guards.busy(value, value, other=value, x=value)
    assert sys.getrefcount(value) == before


@pytest.mark.parametrize(("attributes", "answer"), [({"n": 2}, 2), ({"n": 3}, None), ({}, None)])
def test_temporary_is_made_once_and_released(guards, no_collector, attributes, answer):
    made = []

    class Owner:
        @property
        def temp(self):
            temp = Model()
            vars(temp).update(attributes)
            made.append(weakref.ref(temp))
            return temp

    assert guards.temporary(Owner()) == answer
    assert [ref() for ref in made] == [None]


IDENTITIES = """
    externs: [model, kind]
    frames:
      same: {signature: (x), guards: {x: {is: model}}}
      other: {signature: (x), guards: {x: {is_not: model}}}
      typed: {signature: (x), guards: {x: {type: kind}}}
"""


def test_dead_operand_is_identical_to_nothing(build):
    model = Model()
    guards, ref = build(IDENTITIES, model=model, kind=int), weakref.ref(model)
    assert [guards.same(model), guards.other(model)] == [0, None]
    del model
    assert ref() is None
    later = [None, *(Model() for _ in range(100))]  # one of them is likely at the old address
    assert {guards.same(x) for x in later} == {None}
    assert {guards.other(x) for x in later} == {0}


def test_type_is_held_weakly(build):
    kind = type("Kind", (), {})
    guards, ref = build(IDENTITIES, model=None, kind=kind), weakref.ref(kind)
    assert guards.typed(kind()) == 0
    del kind
    gc.collect()
    assert ref() is None
    assert [guards.typed(None), guards.typed(type("Kind", (), {})())] == [None, None]


def test_operand_that_allows_no_weak_reference_is_kept(build):
    guards = build(IDENTITIES, model=[], kind=int)
    assert {guards.same([]) for _ in range(10)} == {None}


@pytest.mark.parametrize("operand", [None, (1,), weakref.ref(Model), weakref.ref(Model())])
def test_operand_that_resembles_its_holder(build, operand):
    guards = build(IDENTITIES, model=operand, kind=int)
    assert [guards.same(operand), guards.other(operand), guards.same(Model)] == [0, None, None]


def test_operand_that_is_dead_at_once_is_refused(build):
    with pytest.raises(ValueError, match=r"model\.forward"):
        build(one("is: model.forward", "externs: [model]"), model=Model())


EXTERNS = """
    externs: [config, G]
    frames:
      f:
        signature: (x)
        guards:
          x: {equals: !py config.n}
          G["RATE"]: {equals: 2}
"""


def configured(n):
    config = Model()
    config.n = n
    return config


def test_extern_used_only_in_operands_is_let_go(build):
    config = configured(1)
    guard, ref = build(EXTERNS, config=config, G={"RATE": 2}).f, weakref.ref(config)
    del config
    assert ref() is None
    assert guard(1) == 0


def test_each_bind_is_independent(build):
    first = build(EXTERNS, config=configured(1), G={"RATE": 2})
    second = build(EXTERNS, config=configured(2), G={"RATE": 2})
    assert [first.f(1), first.f(2), second.f(1), second.f(2)] == [0, None, None, 0]


def test_cycle_through_an_extern_is_collected(build):
    model = Model()
    names, ref = {"RATE": 2, "model": model}, weakref.ref(model)
    model.guards = build(EXTERNS, config=configured(1), G=names)
    del model, names
    gc.collect()
    assert ref() is None


def test_externs_must_be_exactly_those_of_the_spec(build):
    with pytest.raises(TypeError, match="config"):
        build(EXTERNS, G={})
    with pytest.raises(TypeError, match="extra"):
        build(EXTERNS, config=configured(1), G={}, extra=1)


def test_operand_that_fails_raises_at_bind(build):
    with pytest.raises(AttributeError, match="'n'"):
        build(EXTERNS, config=Model(), G={})
