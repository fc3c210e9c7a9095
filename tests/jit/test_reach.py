"""State is guarded where the call can read it, and nowhere else."""

import os
import sys
import threading
import warnings
from dataclasses import dataclass
from types import ModuleType, SimpleNamespace

import numpy as np
import pytest
from specialising import baking, compiles, ignore, specialised, unchanged

import guardgen
from guardgen.jit import CostlyGuardWarning, RecompileWarning, UnguardableError

PRELUDE = """
import collections, contextlib, copy, dataclasses, functools, heapq, json, os, pickle, types
from concurrent.futures import ThreadPoolExecutor as Pool
import numpy as np
import reach_library as library
from specialising import baking, specialised
K = 1
@dataclasses.dataclass
class State:
    rate: int = 1
    step: int = 0
class Trainer:
    instances = 0
    def __init__(self):
        self.rate, self.step, self.rng, self.log = 1, 0, np.random.default_rng(), []
        self.optimizer = types.SimpleNamespace(step=lambda: 5)
    def __repr__(self): return f"Trainer at {self.step}"
    def scale(self): return self.rate
    def train(self): return self.rng.normal() + self.step + K
    def remember(self): self.last = object()
t, s = Trainer(), State()
def rate_of(owner): return owner.rate
"""
LIBRARY = """
import functools, os, types
RATE, TABLE, CALLS, MEMO = 1, {"a": 1, "b": 1}, 0, {}
def inner(): return RATE
def outer(): return inner() + TABLE["a"] + int(os.environ.get("REACH", "0"))
def rate_of(owner): return owner.rate
def named(owner, name): return getattr(owner, name)
def starred(owner, *names): return getattr(owner, *names)
def shown(): return str(SPARE)[:3]
class Spare: pass
SPARE = Spare()
SPARE.rate = 1
def spare_rate(): return starred(SPARE, 'rate')
def counted():
    global CALLS
    CALLS += 1
    return CALLS
def bump(owner):
    owner.step = owner.step + 1
    return owner.step
def kept():
    if "kept" not in MEMO:
        MEMO["kept"] = Thing()
    return MEMO["kept"].size
def memo(key):
    if key not in MEMO:
        MEMO[key] = 1
    return MEMO[key]
@functools.cache
def settings(): return types.SimpleNamespace(rate=1)
def configured(): return settings().rate
class Thing:
    rate = 1
    def __init__(self, size=1): self.size = size
    def __len__(self): return self.helper()
    def helper(self): return self.rate * self.size
class Listing(type):
    def __iter__(cls): yield RATE
class Listed(metaclass=Listing): ...
def made(): return len(Thing())
"""
GETTER = "@functools.lru_cache({})\ndef get(*args, **kwargs): return State(K)\n"
SEEN = [  # definitions, the function's body, a change
    ("", "return library.outer()", "library.RATE = 2"),
    ("", "return library.outer()", "library.inner = lambda: 2"),
    ("", "return library.outer()", "library.inner.__code__ = (lambda: 2).__code__"),
    ("", "return library.outer()", "library.TABLE['a'] = 2"),
    ("", "return library.outer()", "library.int = lambda _: 5"),
    ("", "return library.outer()", "os.environ['REACH'] = '2'"),
    ("", "return library.made()", "library.Thing.rate = 2"),
    ("", "return library.spare_rate()", "library.SPARE.rate = 2"),
    ("", "return library.shown()", "library.Spare.__str__ = lambda self: 'new'"),
    ("", "return repr(State)", "State.__qualname__ = 'Renamed'"),
    ("", "return list(library.Listed)", "library.RATE = 2"),
    ("", "return library.made()", "library.Thing.helper = lambda self: 2"),
    ("", "return library.made()", "library.Thing.__len__ = lambda self: 2"),
    ("", "return library.made()", "library.Thing.__init__.__defaults__ = (2,)"),
    ("x = library.Thing()", "return len(x)", "x.helper = lambda: 2"),
    ("", "return library.rate_of(t)", "t.rate = 2"),
    ("", "return library.rate_of(t)", "Trainer.rate = property(lambda _: 2)"),
    ("", "return library.named(t, 'step')", "t.step = 2"),
    ("", "return library.configured()", "library.settings().rate = 2"),
    ("", "return library.kept()", "library.MEMO['kept'].size = 2"),
    ("", "return library.memo('a')", "library.MEMO['a'] = 2"),
    (GETTER.format(""), "return get().rate", "get().rate = 2"),
    (GETTER.format(""), "return get().rate", "get.cache_clear(); get().rate = 2"),
    (GETTER.format("None"), "return get('a').rate", "get('a').rate = 2"),
    (GETTER.format("typed=True"), "return get(1, b=2).rate", "get(1, b=2).rate = 2"),
    (GETTER.format(""), "return [get(n).rate for n in range(2)]", "get(1).rate = 2"),
    (
        GETTER.format("") + "A = type('A', (), {'get': get}); a = A()",
        "return a.get().rate",
        "a.get().rate = 2",
    ),
    (
        "class A:\n @functools.cached_property\n def p(self): return [1]\na = A(); a.p",
        "return a.p[0]",
        "a.p[0] = 2",
    ),
    ("", "return dataclasses.asdict(s)", "s.step = 2"),
    ("", "return [s]", "s = State(1, 2)"),
    ("", "return s == State()", "s.step = 2"),
    ("x = types.SimpleNamespace(a=1)", "return repr(x)", "x.a = 2"),
    ("t.dtype = np.dtype('f4')", "return np.dtype(t)", "t.dtype = np.dtype('f8')"),
    ("from numbers import Number", "return isinstance(t, Number)", "Number.register(Trainer)"),
    ("", "return repr(t)", "t.step = 2"),
    ("copy.copy(t)", "return copy.copy(t).step", "t.step = 2"),
    ("x = library.Thing()", "return pickle.dumps(x)", "x.size = 2"),
    ("x = library.Thing()", "return pickle.dumps([x])", "x.size = 2"),
    ("", "return sorted(vars(t))", "t.new = 2"),
    ("", "return (t if K else s).step", "t.step = 2"),
    ("", "a = s\n a = t\n return a.step", "t.step = 2"),
    ("", "a, b = t, s\n a, b = b, a\n return b.step", "t.step = 2"),
    ("", "return [each.step for each in (t, s)]", "t.step = 2"),
    ("", "return (lambda *args: args[0].step)(t)", "t.step = 2"),
    ("", "return locals() or [a := t, eval('a.step')][1]", "t.step = 2"),
    ("", "match s:\n  case State(_, step): return step", "s.step = 2"),
    ("", "match {'a': t}:\n  case {'a': a}: return a.step", "t.step = 2"),
    ("", "try: return t.new\n except AttributeError: return 0", "t.new = 2"),
    ("", "return hasattr(t, 'step')", "del t.step"),
    ("d = {'a': 1}", "return d.get('b')", "d['b'] = 2"),
    ("d = {'a': 1}", "return 'a' in d", "del d['a']"),
    ("d = {'a': [1]}", "return sum(d['a'])", "d['a'].append(2)"),
    ("d = [1, 2]", "return d[-1]", "d.append(3)"),
    ("d = {0, 8}", "return list(d)", "d = set([8, 0])"),
    ("d = (frozenset([0, 8]),)", "return list(d[0])", "d = (frozenset([8, 0]),)"),
    ("a = np.ones(2)", "return a.sum()", "a[0] = 2"),
    ("s.rate = np.ones(2)", "return s.rate.sum()", "s.rate[0] = 2"),
    ("n = 'REACH'", "return [os.getenv(k) for k in [n]]", "os.environ['REACH'] = '2'"),
    ("", "return 'REACH_NEW' in os.environ", "os.environ['REACH_NEW'] = ''"),
    ("", "return len(os.environ.copy())", "os.environ['REACH_NEW'] = ''"),
    ("g = specialised(lambda: library.outer(), baking); g()", "return g()", "library.RATE = 2"),
    ("g = specialised(lambda: library.outer(), baking)", "return g()", "library.RATE = 2"),
    (
        "",
        "with Pool() as p: return p.submit(library.rate_of, t).result()",
        "t.rate = 2",
    ),
    ("", "return sum(library.rate_of(t) for _ in range(30_000))", "t.rate = 2"),
]
UNSEEN = [  # the same, with a change that the call cannot read
    ("", "return t.scale()", "t.step += 1"),
    ("", "return t.scale()", "K += 1; Trainer.instances += 1"),
    ("", "return t.scale()", "setattr(t, f'new_{len(vars(t))}', 1)"),
    ("", "return rate_of(t) + rate_of(owner=s)", "t.step += 1; s.step += 1"),
    ("", "return t.optimizer.step()", "t.step += 1"),
    ("", "return [t.rate for _ in range(2)]", "t.step += 1"),
    ("", "t.last = [t.rate]\n return t.last[0]", "t.last = iter([])"),
    ("", "t.log.append(1)\n return t.rate", "t.log.append(2)"),
    ("LAST = 0", "global LAST\n LAST = object()\n return LAST is None", "LAST = iter([])"),
    ("d = {'rate': 1, 'step': 0}", "return d['rate'], d.get('rate')", "d['step'] += 1; d[K] = 1"),
    (
        "",
        "return os.environ.get('REACH'), os.getenv('REACH')",
        "os.environ['REACH_NEW'] = str(id(f) + K); K += 1",
    ),
    ("n = 'ACH'", "return os.environ[f'RE{n}']", "os.environ['REACH_NEW'] = str(K); K += 1"),
    ("d = {0, 8}", "return 0 in d", "d = set([8, 0])"),
]
UNSEEN_BY_A_WATCH = [
    ("", "return library.rate_of(s), [each.rate for each in [s]]", "s.step += 1"),
    ("d = [0, 1]", "d[0] = object()\n return d[-2] is None, d[1]", "d[0] = 1"),
    ("", "return library.rate_of(t)", "t.step += 1"),
    ("", "return library.named(t, 'rate')", "t.step += 1"),
    ("", "return library.outer()", "library.TABLE['b'] += 1; library.CALLS += 1"),
    ("", "return library.memo('a')", "library.memo(K); K += 1"),
    ("", "t.remember()\n return t.last is None", "t.last = iter([])"),
    ("d = {}", "d['last'] = object()\n return d['last'] is None", "d['last'] = 1"),
    (
        "n = ['REACH']",
        "for k in n:\n  return os.getenv(k)",
        "os.environ['REACH_NEW'] = str(K); K += 1",
    ),
    (GETTER.format("") + "K = 1", "return get('a').rate", "get(object()); get('a').step += 0"),
]
RESTLESS = [  # each run changes what it reads
    (GETTER.format(""), "a = get()\n a.step += 1\n return a.step"),
    ("", "t.step += 1\n return t.step"),
    ("", "return library.counted()"),
    (
        "library.d = [0]\nexec('def g():\\n d[0] += 1\\n return d[-1]', vars(library))",
        "return library.g()",
    ),
    ("", "t.log.append(1)\n return len(t.log)"),
    ("", "heapq.heappush(t.log, 1)\n return sum(t.log)"),
    (GETTER.format(""), "get().step += 1\n return get().step"),
    (
        "",
        "return library.bump(t)",
    ),
]


def lazily(fn, *args):
    """It only runs the function when its code is first called."""
    answers = []

    def target(*args):
        if not answers:
            answers.append(fn(*args))
        return answers[0]

    return target


@pytest.fixture
def program(monkeypatch):
    library = ModuleType("reach_library")
    library.__file__ = "site-packages/reach_library.py"
    monkeypatch.setitem(sys.modules, library.__name__, library)
    monkeypatch.setenv("REACH", "1")
    exec(LIBRARY, vars(library))

    def define(definitions, body):
        names = {"__name__": "reach"}
        exec(f"{PRELUDE}{definitions}\ndef f():\n {body}", names)
        return names

    yield define
    os.environ.pop("REACH_NEW", None)


@pytest.mark.parametrize("compiler", [baking, lazily])
@pytest.mark.parametrize(("definitions", "body", "change"), SEEN)
def test_a_change_is_seen(program, definitions, body, change, compiler):
    names = program(definitions, body)
    kernel = specialised(names["f"], compiler)
    before = kernel()
    assert not compiles(kernel), kernel.cache.recompiles[-1]
    exec(change, names)
    assert kernel() == names["f"]() != before


@pytest.mark.parametrize(
    ("compiler", "definitions", "body", "change"),
    [(compiler, *case) for compiler in (baking, unchanged) for case in UNSEEN]
    + [(baking, *case) for case in UNSEEN_BY_A_WATCH],
)
def test_what_is_not_read_costs_no_compile(program, compiler, definitions, body, change):
    names = program(definitions, body)
    kernel = specialised(names["f"], compiler)
    for _ in range(3):
        kernel()
        exec(change, names)
    assert kernel.cache.compiles == 1, kernel.cache.recompiles[-1]


@pytest.mark.parametrize(("definitions", "body"), RESTLESS)
def test_a_function_that_changes_what_it_reads_is_never_reused(program, definitions, body):
    kernel = specialised(program(definitions, body)["f"], baking)
    assert [kernel() for _ in range(4)] == [1, 2, 3, 4]


def test_a_tracers_own_state_is_not_guarded():
    class Symbol:
        count = 0

        def __mul__(self, factor):
            Symbol.count += 1
            return factor

    kernel = specialised(
        lambda x, state: x * state.rate, lambda fn, x, state: baking(fn, Symbol(), state)
    )
    assert [kernel(1, SimpleNamespace(rate=rate)) for rate in (2, 2, 3, 2)] == [2, 2, 3, 2]
    assert kernel.cache.compiles == 2


def test_what_only_the_compiler_reads_is_guarded():
    def compiler(fn, state):
        tile = state.tile
        state.compiles += 1
        return lambda state: (fn(state), tile)

    kernel, state = (
        specialised(lambda state: state.rate, compiler),
        SimpleNamespace(rate=1, compiles=0),
    )
    for state.tile in (8, 16, 8):
        assert kernel(state) == (1, state.tile)
    assert state.compiles == 2


@pytest.mark.parametrize("make", [lambda: [1], lambda: {0: 1}])
def test_code_that_keeps_an_earlier_argument_is_not_used_once_that_changes(make):
    kernel, first = (
        specialised(lambda items: items[0], lambda fn, items: lambda _: fn(items)),
        make(),
    )
    assert [kernel(first), compiles(kernel, make())] == [1, False]
    first[0] = 2
    assert kernel(make()) == 1


def test_a_trace_function_is_put_back():
    earlier, ours = sys.gettrace(), lambda *event: None
    kernel = specialised(lambda state: state.rate, baking)
    sys.settrace(ours)
    try:
        assert (kernel(SimpleNamespace(rate=1)), sys.gettrace()) == (1, ours)
    finally:
        sys.settrace(earlier)


def test_a_value_that_another_thread_changes_in_the_compiler_is_not_relied_on(program):
    names = program("", "return library.rate_of(t)")

    def compiler(fn):
        target = baking(fn)
        thread = threading.Thread(target=setattr, args=(names["t"], "rate", 2))
        thread.start()
        thread.join()
        return target

    kernel = specialised(names["f"], compiler)
    assert [kernel(), kernel()] == [1, 2]


def test_overlapping_arguments_are_told_apart(primed):
    memory = np.ones(8)
    kernel = primed(lambda a, b: None, np.ones(4), np.ones(4))
    calls = [(0, 4), (0, 0), (0, 2), (1, 3), (2, 0), (4, 0)]
    outcomes = [compiles(kernel, memory[a : a + 4], memory[b : b + 4]) for a, b in calls]
    assert outcomes == [False, True, True, False, True, False]


def test_a_large_array_that_is_compared_draws_one_warning_whose_cure_works():
    table = np.ones(1 << 16)
    with pytest.warns(CostlyGuardWarning, match=r"524,288 bytes.*mutable=\['table'\]") as caught:
        kernel = specialised(lambda n: table[n])
        assert [kernel(0), kernel(1)] == [1, 1]
    assert [warning.filename for warning in caught] == [__file__]
    kernel = specialised(lambda: table[0], mutable=["table"])
    table[0] = kernel() + 1
    assert not compiles(kernel)


@dataclass
class Counter:
    step: int = 0


def advance(counter):
    counter.step += 1


class Fresh:
    pass


@pytest.mark.parametrize(
    ("fn", "compiler", "make", "words"),
    [
        (lambda c: c.step, unchanged, Counter, r"`c\.step`.*mutable=\['c\.step'\]"),
        (advance, baking, Counter, r"`counter\.step`.*mutable=\['counter\.step'\]"),
        (ignore, unchanged, np.ones, r"`value`.*dynamic="),
        (ignore, unchanged, lambda n: [0] * n, r"`value`.*dynamic_length=\['value'\]"),
        (
            ignore,
            unchanged,
            lambda _: Fresh(),
            r"`value` \(it is a new object.*mutable=\['value'\]",
        ),
    ],
)
def test_a_function_that_keeps_recompiling_warns_once(fn, compiler, make, words):
    kernel = specialised(fn, compiler)
    with pytest.warns(RecompileWarning, match=words) as caught:
        for n in range(1, 25):
            kernel(make(n))
    assert [warning.filename for warning in caught] == [__file__]


def test_a_few_recompiles_draw_no_warning():
    kernel = specialised(ignore)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert all(compiles(kernel, n) for n in range(8))


class Holder:
    def __init__(self, **attributes):
        vars(self).update(attributes)

    def run(self):
        return self.first, self.second


@pytest.mark.parametrize(
    ("fn", "make"),
    [
        (Holder.run, lambda: Holder(first=iter([]), second=iter([]))),
        (Holder.run, lambda: Holder(first={"a": [iter([])]}, second={Holder: iter([])})),
        (Holder.run, lambda: Holder(first=[[n] for n in range(120_000)], second=0)),
        (
            Holder.run,
            lambda: Holder(first=[[[n] for n in range(999)] for _ in range(199)], second=0),
        ),
        (ignore, lambda: eval("[" * 99 + "]" * 99)),
    ],
)
def test_the_hint_of_a_refusal_works_the_first_time(fn, make):
    value = make()
    with pytest.raises(UnguardableError) as refusal:
        specialised(fn, lambda *args: 1 / 0)(value)
    hint = str(refusal.value).rpartition(" pass ")[2].partition(" to guard")[0]
    assert "__" not in hint
    kernel = specialised(fn, **eval(f"dict({hint})"))
    assert [compiles(kernel, value), compiles(kernel, value)] == [True, False]


def test_a_bound_methods_state_is_named_from_self():
    holder = Holder(first=iter([]), second=0)
    with pytest.raises(UnguardableError, match=r"constant=\['self\.first'\]"):
        guardgen.capture(holder.run)
    assert specialised(holder.run, constant="self.first")() == holder.run()
