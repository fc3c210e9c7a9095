"""Code that reads its state indirectly, under a compiler that bakes in the answer."""

import sys
from types import ModuleType

import numpy as np
import pytest
from specialising import baking, compiles, specialised

PRELUDE = """
import abc, collections, contextvars, dataclasses, datetime, enum, functools, importlib, inspect
import json, logging, operator, os, pathlib, sys, threading, time, types, typing, weakref
import numpy as np
import ordinary_library as library
import ordinary_settings as settings
from specialising import specialised
K = 1
"""
VISITOR = "class V:\n def on_a(self): return K\nv, kind = V(), 'a'"
PROPERTY = "class A:\n @property\n def p(self): return K\nx = A()\n"
MAPPING = "class A:\n def keys(self): return [K]\n def __getitem__(self, key): ..."
GETTER = "\n def g(self): return K\n"
ZONE = "class Z(datetime.tzinfo):\n def utcoffset(self, _): return datetime.timedelta(K)\n"
TRAINEE = "class A:\n def fit(self): return K\nx = A()"
SIZES = "class A: size = 1\nx, a, b = A(), 'si', 'ze'"
BOX = "class A(typing.Generic[typing.AnyStr]): k = 1\n"
CASES = [  # definitions, what the function returns, a change
    ("", "globals()['K']", "K = 2"),
    ("", "globals().get('NEW')", "NEW = 2"),
    ("n = 'K'", "globals()[n]", "K = 2"),
    ("n = 1", "globals().get('op%d' % n)", "op1 = 2"),
    ("", "eval('K + 1')", "K = 2"),
    ("", "importlib.import_module('ordinary_settings').K", "settings.K = 2"),
    ("n = 'ordinary_settings'", "importlib.import_module(n).K", "settings.K = 2"),
    (VISITOR, "getattr(v, 'on_' + kind)()", "K = 2"),
    (VISITOR, "getattr(v, f'on_{kind}')()", "V.on_a = lambda self: 5"),
    ("n = 'a'", "getattr(settings, n + '_size', 0)", "settings.a_size = 2"),
    (PROPERTY, "'{0.p}'.format(x)", "K = 2"),
    (PROPERTY + "t = '{0.p}'", "t.format(x)", "K = 2"),
    (PROPERTY + "g = operator.attrgetter('p.real')", "g(x)", "K = 2"),
    (PROPERTY + "fields = ['p']", "[getattr(x, n) for n in fields]", "K = 2"),
    (VISITOR + "; g = operator.methodcaller('on_a')", "g(v)", "K = 2"),
    ("g = operator.methodcaller('split', sep='a')", "g('ab')", "g = str.split"),
    (MAPPING, "{**A()}", "K = 2"),
    ("class A:\n def read(self): return str(K)", "json.load(A())", "K = 2"),
    ("class E(enum.Enum): a = 1\nE.a.z = 1", "[e.z for e in E]", "E.a.z = 2"),
    ("class A: __known__ = [1]", "A.__known__[0]", "A.__known__[0] = 2"),
    ("", "os.getenv('ORDINARY')", "os.environ['ORDINARY'] = 'b'"),
    ("from os import getenv", "getenv('ORDINARY')", "del os.environ['ORDINARY']"),
    ("d = {'a': 1}; v = d.items()", "list(v)", "d['a'] = 2"),
    ("g = np.frompyfunc(lambda x: K, 1, 1)", "g(0)", "K = 2"),
    ("v = contextvars.ContextVar('v')", "v.get(0)", "v.set(2)"),
    ("v = threading.local(); v.a = 1", "v.a", "v.a = 2"),
    ("v = threading.local()", "hasattr(v, 'a')", "v.a = 2"),
    ("e = ValueError(1)", "str(e)", "e.args = (2,)"),
    ("", "getattr(f, 'scale', 0)", "f.scale = 2"),
    ("g = functools.cache(lambda: 0); g.scale = 1", "g.scale", "g.scale = 2"),
    ("g = specialised(lambda: 0); g.scale = 1", "g.scale", "g.scale = 2"),
    ("def g(): ...", "g.__name__", "g.__name__ = 'h'"),
    ("class A: ...", "A.__name__", "A.__name__ = 'B'"),
    ("class A: ...", "len(A.__subclasses__())", "class B(A): ..."),
    (f"class A(pathlib.PurePosixPath):{GETTER}x = A('a')", "x.g()", "K = 2"),
    ("class A(pathlib.PurePosixPath): ...\nx = A('a'); x.k = 1", "x.k", "x.k = 2"),
    (f"class A(datetime.date):{GETTER}x = A(1, 1, 1)", "x.g()", "K = 2"),
    ("class A(datetime.date): __repr__ = lambda _: ''\nx = A(1, 1, 1)", "x.day", "x = A(1, 1, 2)"),
    (f"class A(np.float64):{GETTER}x = A(1)", "x.g()", "K = 2"),
    (f"class A(types.ModuleType):{GETTER}x = A('a')", "x.g()", "K = 2"),
    (f"class A(weakref.ref):{GETTER}x = A(int)", "x.g()", "K = 2"),
    ("class P(property):\n def __get__(*_): return K\nclass A: p = P()", "A().p", "K = 2"),
    (ZONE + "K = 0; x = datetime.time(tzinfo=Z())", "x.utcoffset()", "K = 0.5"),
    (BOX + "B = A[str]", "B().k", "A.k = 2"),
    (BOX + "B = list[A]", "B.__args__[0].k", "A.k = 2"),
    (BOX + "x = A(); U = A | None", "isinstance(x, U)", "class A: ...\nU = A | None"),
    ("def g(a: int): ...", "[*g.__annotations__]", "g.__annotations__['b'] = int"),
    ("x = np.iinfo('i1')", "x.max", "x = np.iinfo('i2')"),
    ("a, b = 'K', ''", "getattr(settings, a + b)", "settings.K = 2"),
    ("a = 'k'", "getattr(settings, a.upper())", "settings.K = 2"),
    ("a = 'new'", "getattr(settings, a.upper(), 0)", "settings.NEW = 2"),
    ("", "[n for n in dir(settings) if n.isupper()]", "settings.NEW = 2"),
    ("", "[*vars(settings).values()][-1]", "settings.K = 2"),
    ("def get(m, n): return getattr(m, n.upper())", "get(settings, 'k')", "settings.K = 2"),
    ("", "dict(inspect.getmembers(settings))[chr(75)]", "settings.K = 2"),
    (TRAINEE, "getattr(x, 'FIT'.lower())()", "K = 2"),
    (SIZES, "getattr(x, a + b)", "A.size = 2"),
    ("text = 'K + 1'", "eval(text)", "K = 2"),
    ("", "[v for n, v in globals().items() if n.isupper()]", "NEW = 2"),
    ("", "sys._getframe().f_globals[chr(75)]", "K = 2"),
    (TRAINEE, "library.train(x)", "K = 2"),
    ("x = library.Thing()", "x.run()", "library.Thing.run = lambda self: 2"),
    ("x = library.Thing()", "x.rate", "library.Thing.rate = 2"),
    ("", "library.rate_of_heir()", "library.Thing.rate = 2"),
    ("class A(abc.ABC): ...", "isinstance(1, A)", "A.register(int)"),
    ("A = abc.ABCMeta('A', (), {'k': 1})", "A.k", "A.k = 2"),
    ("A = dataclasses.make_dataclass('A', [], namespace={'k': 1})", "A().k", "A.k = 2"),
    (
        "class A: a: int\nA.__annotations__",
        "typing.get_type_hints(A)",
        "A.__annotations__['a'] = str",
    ),
    ("def g(a=1): ...", "str(inspect.signature(g))", "g.__defaults__ = (2,)"),
    ("def g(): 'a'", "inspect.getdoc(g)", "g.__doc__ = 'b'"),
    (
        "T = typing.TypeVar('T', bound=types.new_class('A'))",
        "hasattr(T.__bound__, 'k')",
        "T.__bound__.k = 1",
    ),
    ("g = logging.Logger('g', 30)", "g.isEnabledFor(20)", "g.setLevel(10); g._cache.clear()"),
    ("g = logging.Logger('g', 30)", "g.level", "g.setLevel(10)"),
    ("v = threading.Lock()", "v.locked()", "v.acquire()"),
    ("e = ValueError()", "repr(e.__cause__)", "e.__cause__ = KeyError()"),
    ("d = collections.OrderedDict(); d.k = 1", "d.k", "d.k = 2"),
    (
        "t = time.struct_time((0,) * 9 + ('A',))",
        "t.tm_zone",
        "t = time.struct_time((0,) * 9 + ('B',))",
    ),
    ("", "os.getcwd()", "os.chdir('..')"),
    ("", "np.geterr()", "np.seterr(all='raise')"),
    ("d = np.dtype('l')", "d.char", "d = np.dtype('q')"),
]
QUIET = [  # definitions, what the function returns, a change that it cannot see
    ("", "settings.K", "settings.OTHER = 2"),
    (SIZES, "getattr(x, a + b), settings.K", "settings.OTHER = 2"),
    ("n = 1", "globals().get('op%d' % n)", "K = 2"),
    (TRAINEE, "json.dumps(x is None)", "K = 2"),
    ("g = logging.Logger('g', 30)", "g.debug('called')", "g.setLevel(20)"),
    ("s = iter([])\nclass A:\n def save(self): return s\nx = A()", "library.take(x)", "K = 2"),
    ("s = iter([])", "len([n for n in globals() if n == 'K'])", "next(s, None)"),
]
LIBRARY = """
def train(model): return model.fit()
def take(value): ...
def rate_of_heir():
    class Heir(Thing):
        def run(self): return self.rate
    return Heir().run()
class Thing:
    rate = 1
    def run(self): return 1
"""


@pytest.fixture
def program(monkeypatch, tmp_path):
    """The globals of a module with these definitions, and a function `f`."""
    settings, library = ModuleType("ordinary_settings"), ModuleType("ordinary_library")
    settings.K = 1
    library.__file__ = "site-packages/ordinary_library.py"
    exec(LIBRARY, vars(library))
    for module in (settings, library):
        monkeypatch.setitem(sys.modules, module.__name__, module)
    monkeypatch.setenv("ORDINARY", "a")
    monkeypatch.chdir(tmp_path)

    def define(definitions, result):
        names = {"__name__": "ordinary"}
        exec(f"{PRELUDE}{definitions}\ndef f(): return {result}", names)
        return names

    with np.errstate():
        yield define


@pytest.mark.parametrize("is_warm", [False, True])
@pytest.mark.parametrize(("definitions", "result", "change"), CASES)
def test_a_change_is_seen(program, definitions, result, change, is_warm):
    names = program(definitions, result)
    kernel = specialised(names["f"], baking)
    before = kernel()
    assert not is_warm or kernel.cache.warm()
    assert not compiles(kernel)
    exec(change, names)
    assert kernel() == names["f"]() != before


@pytest.mark.parametrize(("definitions", "result", "change"), QUIET)
def test_what_cannot_be_read_costs_no_compile(program, definitions, result, change):
    names = program(definitions, result)
    kernel = specialised(names["f"], baking)
    kernel()
    exec(change, names)
    assert not compiles(kernel)


def test_a_counter_that_a_computed_name_might_reach_can_be_marked(program):
    names = program("CALLS, text = 0, 'K + 1'", "eval(text)")
    plain, marked = specialised(names["f"]), specialised(names["f"], mutable="CALLS")
    assert plain() == marked() == 2
    names["CALLS"] += 1
    assert (compiles(plain), compiles(marked)) == (True, False)
    assert "CALLS" in str(plain.cache.recompiles[-1])
