"""Whatever changes between two calls is seen, however many hits came before."""

import collections
import types

import numpy as np
import pytest
from tables import guards_fixture, table_test

NS = types.SimpleNamespace
G = {"RATE": 2}
Ordered = collections.OrderedDict

guards = guards_fixture(
    """
    externs: [G]
    frames:
      model:
        signature: (x)
        guards:
          x:
            no_attr: [patched]
            .hooks: {len: 0}
            .order: {keys: [a, b]}
            .weight: {numpy: {dtype: float32, shape: [4]}}
            .layers:
              each:
                .rate: {equals: 0.5}
            .a.b: {equals: 1}
            .scale: {equals: 1}
      rate:
        signature: ()
        guards:
          G["RATE"]: {equals: 2}
      closure:
        signature: (fn)
        guards:
          fn.__closure__[0].cell_contents: {equals: 1}
      earlier:
        signature: (x)
        entries:
          - guards: {x.a: {equals: 1}}
          - guards: {x.b: {equals: 1}}
      parameters:
        signature: (x, y)
        distinct: [x, y]
      conditions:
        signature: (n)
        entries:
          - where: [n ** 2 > 20]
          - where: [n * 0.5 > 2]
    """,
    G=G,
)


def warm(guard, *args):
    return {guard(*args) for _ in range(50)}


def new_model():
    base = type("Base", (), {"scale": 1})
    model = type("Model", (base,), {})()
    model.hooks, model.order, model.weight = Ordered(), Ordered(a=0, b=0), np.zeros(4, "f4")
    model.layers, model.a = [NS(rate=0.5), NS(rate=0.5)], NS(b=1)
    return model


CHANGES = [
    "x.layers[1].rate = 0.25",
    "x.layers[0] = NS(rate=-0.5)",
    "x.layers.append(None)",
    "x.hooks[0] = print",
    "x.order.move_to_end('a')",
    "x.weight.resize((2, 2), refcheck=False)",
    "x.patched = None",
    "del x.a",
    "x.a.b = True",
    "vars(x.a)['b'] = 2",
    "x.scale = 2",
    "x.__dict__ = {}",
    "x.__class__ = type('Other', (), {})",
    "type(x).__base__.scale = 2",
    "type(x).__base__.a = property(lambda self: None)",
    "type(x).__getattr__ = lambda self, name: None",
    "type(x).__getattribute__ = lambda self, name: None",
]


@pytest.mark.parametrize("change", CHANGES)
def test_change_to_a_model(guards, change):
    x = new_model()
    assert warm(guards.model, x) == {0}
    exec(change, {"x": x, "NS": NS})
    assert [guards.model(x), guards.model(new_model())] == [None, 0]


def test_change_that_is_undone(guards):
    x = new_model()
    assert {guards.model(x) for _ in range(2000)} == {0}
    x.layers[1].rate = 0.25
    assert guards.model(x) is None
    x.layers.pop()
    assert guards.model(x) == 0


def test_change_to_a_global(guards, monkeypatch):
    assert warm(guards.rate) == {0}
    monkeypatch.setitem(G, "RATE", 5)
    assert guards.rate() is None


def test_change_to_a_closure_cell(guards):
    n = 1

    def fn():
        return n

    assert warm(guards.closure, fn) == {0}
    n = 2
    assert guards.closure(fn) is None
    del fn.__closure__[0].cell_contents
    assert guards.closure(fn) is None


def test_earlier_entry_that_begins_to_hold(guards):
    x = NS(a=0, b=1)
    assert warm(guards.earlier, x) == {1}
    x.a = 1
    assert guards.earlier(x) == 0


def test_one_parameter_passed_twice(guards):
    x, y = np.zeros(1), np.zeros(1)
    assert warm(guards.parameters, x, y) == {0}
    assert guards.parameters(x, x) is None


def test_powers_and_floats_in_conditions(guards):
    assert [guards.conditions(n) for n in (4, 5, -5, 4.2, 2**40)] == [None, 0, 0, 1, 0]


# Each of these has fooled the guards of an existing JIT compiler.
test_value_that_follows_a_like_one = table_test(
    [
        ("equals: 0.0", [0.0], [-0.0]),
        ("equals: (1, 2)", [(1, 2)], [(1.0, 2), (True, 2)]),
        ("equals: !py complex(5, np.nan)", [complex(5, np.nan)], [complex(7, np.nan)]),
        ("equals: .nan", [float("nan"), float("nan")], []),
        ("equals: !py np.ones(3)", [np.ones(3)], [np.ones((2, 3))]),
        ("len: 2", [{1, 2}], [{1}]),
        ("equals: {a: 1, b: 2}", [{"a": 1, "b": 2}], [{"b": 2, "a": 1}]),
    ],
    "imports: [numpy as np]",
)


def test_a_module_whose_class_has_a_property(build):
    """From 3.14, a read that has grown hot goes straight to the module's dict."""
    guards = build(
        """
        externs: [settings]
        frames:
          given: {signature: (m), guards: {m: {.rate: {equals: 1}}}}
          called: {signature: (m), where: m.scale(2) == 2}
          bound: {signature: (_), where: settings.rate == 1}
          items: {signature: (m), guards: {"[m]": {each: {.rate: {equals: 1}}}}}
    """,
        settings=(module := types.ModuleType("settings")),
    )
    vars(module).update(rate=1, scale=abs)
    functions = [getattr(guards, name) for name in guards.ENTRIES]
    assert {function(module) for function in functions * 50} == {0}
    changes = {"rate": property(lambda _: 7), "scale": property(lambda _: str)}
    module.__class__ = type("Lazy", (types.ModuleType,), changes)
    assert {function(module) for function in functions * 50} == {None}
