"""When user code runs: in order, at most once, and only where plain evaluation would run it."""

import builtins
import collections
import types

import pytest
from tables import guards_fixture

guards = guards_fixture(
    """
    frames:
      in_order:
        signature: (x, n)
        where: [x.d]
        distinct: [x.c, n]
        guards:
          x.b: {truthy: true}
          n: {type: int}
          x: {.a: {}}
      fenced:
        signature: (x, n)
        entries:
          - guards: {n: {equals: 1}, x.a: {equals: 1}}
          - guards: {n: {equals: 2}, x.b: {equals: 1}}
          - guards: {n: {equals: 3}}
          - guards: {x.c: {equals: 1}}
      shared:
        signature: (x)
        entries:
          - guards: {x.a: {equals: 0}}
          - guards: {x: {.a: {equals: 1}}}
          - guards: {x: {has_attr: [a]}, (x).a: {equals: 2}}
          - guards: {x: {any_of: [{.a: {equals: 3}}, {.a: {equals: 4}}]}}
          - where: [x . a == 5]
          - guards: {x: {no_attr: [a]}}
      rejoined:
        signature: (x, n)
        entries:
          - guards: {n: {truthy: true}, x.a: {equals: 0}}
          - where: [n == 2 and x.a == 1]
          - guards: {x.a: {equals: 2}}
      items_and_calls:
        signature: (x)
        entries:
          - where: ["x['k'] == 0"]
          - where: ['x["k"] == 1']
          - where: ["x(1, k=2) == 0"]
          - where: ["x(1,k=2) == 1"]
          - where: ["x[1] == 0"]
          - where: ["x[True] == 0"]
          - where: ["x[1.0] == 0"]
      short_circuit:
        signature: (x)
        where:
          - x.a or x.b
          - 0 < x.c < x.d
          - x.e if x.a else x.f
      arguments:
        signature: (x)
        where: ["x.f(x.a, k=x.b)[x.c]"]
      options:
        signature: (x)
        guards:
          x: {any_of: [{.a: {equals: 1}}, {.b: {equals: 1}}, {.c: {}}]}
      per_item:
        signature: (x)
        guards:
          x: {each: {.a: {equals: 1}}}
      everything:
        signature: (x, y)
        entries:
          - guards: {x: {.a: {}}}
          - guards: {x: {no_attr: [b]}}
          - guards: {x: {any_of: [{len: 1}, {contains: [1]}, {truthy: true}, {repr: a}]}}
          - guards: {y: {each: {"[0]": {}}}}
          - where: [x + 1]
          - where: [x()]
          - {}
      lookup:
        signature: (x, key="k")
        entries:
          - guards: {x: {'["k"]': {equals: 0}}}
          - where: ["x[key] == 0"]
          - guards: {x: {each: {'["k"]': {equals: 0}}}}
      untouched:
        signature: (x)
        entries:
          - guards: {x: {contains: [1]}}
          - guards: {x: {lacks: [1]}}
          - guards: {x: {each: {}}}
          - guards: {x: {keys: [1]}}
          - guards: {x: {equals: [1, 2]}}
      builtin:
        signature: (x)
        where: [ascii(x) == 'patched']
      changed_midway:
        signature: (x, change)
        entries:
          - guards: {x: {type: list, len: 1}, change(): {equals: 0}}
          - guards: {x: {type: list, len: 2}}
    """
)


class Spy:
    """Logs each read. An exception among its attributes is raised."""

    def __init__(self, **attributes):
        self.attributes, self.log = attributes, []

    def __getattr__(self, name):
        self.log.append(name)
        found = self.attributes.get(name, AttributeError)
        if isinstance(found, type):
            raise found
        return found

    def __getitem__(self, key):
        self.log.append(repr(key))
        return 9

    def __call__(self, *args, **kwargs):
        self.log.append("call")
        return 9


def traced(guard, *args, **attributes):
    spy = Spy(**attributes)
    return guard(spy, *args), " ".join(spy.log)


def test_reads_happen_in_order_and_stop_at_a_miss(guards):
    assert traced(guards.in_order, 1, a=0, b=1, c=0, d=1) == (0, "b a c d")
    assert traced(guards.in_order, 1, a=0, b=0) == (None, "b")
    assert traced(guards.in_order, 1, b=1) == (None, "b a")
    assert traced(guards.in_order, None, a=0, b=1) in [(None, "b"), (None, "")]


def test_read_behind_a_failed_check_does_not_run(guards):
    answers = [traced(guards.fenced, n, a=0, b=1, c=1) for n in (1, 2, 3, 4)]
    assert answers == [(3, "a c"), (1, "b"), (2, ""), (3, "c")]


@pytest.mark.parametrize(
    ("a", "entry"),
    [(0, 0), (1, 1), (2, 2), (4, 3), (5, 4), (6, None), (AttributeError, 5), (ValueError, None)],
)
def test_one_read_serves_every_spelling_and_a_failure_is_remembered(guards, a, entry):
    assert traced(guards.shared, a=a) == (entry, "a")


@pytest.mark.parametrize("n", [0, 1, 2])
def test_one_read_whichever_entry_comes_to_it_first(guards, n):
    assert traced(guards.rejoined, n, a=2) == (2, "a")
    assert traced(guards.rejoined, n, a=KeyError) == (None, "a")


def test_subscripts_and_calls_are_shared_by_their_text(guards):
    assert traced(guards.items_and_calls) == (None, "'k' call 1 True 1.0")


def test_nothing_is_remembered_between_calls(guards):
    spy = Spy(a=ValueError)
    assert guards.shared(spy) is None
    spy.attributes["a"] = 1
    assert guards.shared(spy) == 1


def test_short_circuits(guards):
    assert traced(guards.short_circuit, a=1, c=1, d=2, e=1) == (0, "a c d e")
    assert traced(guards.short_circuit, a=0, b=1, c=1, d=2, f=1) == (0, "a b c d f")
    assert traced(guards.short_circuit, a=1, c=0) == (None, "a c")


def test_parts_of_a_call_are_read_left_to_right(guards):
    assert traced(guards.arguments, f=lambda a, k: [a, k], a=0, b=1, c=1) == (0, "f a b c")
    assert traced(guards.arguments, a=0, b=1, c=1) == (None, "f")


def test_any_of_stops_at_the_option_that_holds(guards):
    assert traced(guards.options, a=1) == (0, "a")
    assert traced(guards.options, a=ValueError, b=1) == (0, "a b")


def test_each_stops_at_the_item_that_fails(guards):
    spies = [Spy(a=1), Spy(a=2), Spy(a=1)]
    assert guards.per_item(spies) is None
    assert [spy.log for spy in spies] == [["a"], ["a"], []]


HOOKS = ["a", "b", "__len__", "__contains__", "__bool__", "__repr__"]
HOOKS += ["__getitem__", "__add__", "__call__"]


def raising(error, hooks):
    """An object whose every hook raises: these ones the error, the others ValueError."""

    def member(name):
        def hook(*args):
            raise error if name in hooks else ValueError

        return hook if name.startswith("_") else property(hook)

    return type("Raising", (), {name: member(name) for name in HOOKS})()


@pytest.mark.parametrize("error", [ValueError, StopIteration, MemoryError, RecursionError])
def test_exception_is_a_miss(guards, error):
    x = raising(error, HOOKS)
    assert guards.everything(x, [x]) == 6


@pytest.mark.parametrize("hook", HOOKS)
@pytest.mark.parametrize("error", [KeyboardInterrupt, SystemExit, GeneratorExit])
def test_other_base_exceptions_propagate(guards, error, hook):
    x = raising(error, [hook])
    with pytest.raises(error):
        guards.everything(x, [x])


def test_missing_is_never_called(guards):
    class Loud(dict):
        def __missing__(self, key):
            raise SystemExit

    table = collections.defaultdict(int, other=collections.defaultdict(int))
    assert [guards.lookup(x) for x in (table, Loud(a=Loud()), collections.Counter("a"))] == [
        None
    ] * 3
    assert table == {"other": {}}
    assert [guards.lookup(Loud(k=0)), guards.lookup(Loud(j=0), "j")] == [0, 1]


def test_own_getitem_of_a_dict_subclass_is_called(guards):
    class Zeros(dict):
        def __getitem__(self, key):
            return 0

    class Decorator:
        def __get__(self, instance, owner):
            return types.MethodType(Zeros.__getitem__, instance)  # which raises for the class

    assert guards.lookup(Zeros(k=1)) == 0
    assert guards.lookup(type("Decorated", (dict,), {"__getitem__": Decorator()})(k=1)) == 0


def test_iterator_is_not_consumed(guards):
    for iterator in (iter([1, 2]), (n for n in (1, 2))):
        assert guards.untouched(iterator) is None
        assert list(iterator) == [1, 2]


def test_builtins_are_looked_up_on_every_call(guards, monkeypatch):
    assert guards.builtin(1) is None
    monkeypatch.setattr(builtins, "ascii", lambda x: "patched")
    assert guards.builtin(1) == 0


def test_change_during_a_call_gives_either_answer(guards):
    x = [0]
    assert guards.changed_midway(x, lambda: x.append(0)) in (1, None)
