"""Code that reads its state indirectly, under a compiler that bakes in the answer."""

import sys
from types import ModuleType

import pytest
from specialising import baking, compiles, specialised

PRELUDE = """
import contextvars, datetime, enum, functools, importlib, json, operator, os, pathlib
import threading, types, typing, weakref
import numpy as np
import ordinary_settings as settings
from specialising import specialised
K = 1
"""
VISITOR = "class V:\n def on_a(self): return K\nv, kind = V(), 'a'"
PROPERTY = "class A:\n @property\n def p(self): return K\nx = A()\n"
MAPPING = "class A:\n def keys(self): return [K]\n def __getitem__(self, key): ..."
GETTER = "\n def g(self): return K\n"
ZONE = "class Z(datetime.tzinfo):\n def utcoffset(self, _): return datetime.timedelta(K)\n"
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
]


@pytest.mark.parametrize("is_warm", [False, True])
@pytest.mark.parametrize(("definitions", "result", "change"), CASES)
def test_a_change_is_seen(definitions, result, change, is_warm, monkeypatch):
    settings = ModuleType("ordinary_settings")
    settings.K = 1
    monkeypatch.setitem(sys.modules, settings.__name__, settings)
    monkeypatch.setenv("ORDINARY", "a")
    names = {"__name__": "ordinary"}
    exec(f"{PRELUDE}{definitions}\ndef f(): return {result}", names)
    kernel = specialised(names["f"], baking)
    before = kernel()
    assert not is_warm or kernel.cache.warm()
    assert not compiles(kernel)
    exec(change, names)
    assert kernel() == names["f"]() != before
