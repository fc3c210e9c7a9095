"""Reads that are easy to lose track of, whether or not the compiler is seen to run the function."""

import sys
from types import ModuleType

import pytest
from specialising import baking, compiles, specialised

PRELUDE = """
import functools, importlib, operator, os, pickle, re, sys, typing
class A:
    def __init__(self, k): self.k, self.unread = k, 0
def same(value): return value
a, b, K = A(1), A(10), 1
"""
INNER = "sys.modules['indirect_parts.inner'].K = 2"
PROTOCOL = "@typing.runtime_checkable\nclass P(typing.Protocol): new: int"
SWAP = "current = a\ndef use(v):\n global current\n old, current = current, v\n return old"
CASES = [  # definitions, the function's body, a change
    ("", "v = a\n class B: k = v.k\n return B.k", "a.k = 2"),
    ("", "class B: a = b; k = a.k\n return B.k", "b.k = 2"),
    ("", "class B:\n  a = b\n  type T = a.k\n return B.T.__value__", "b.k = 2"),
    (
        "def make(n):\n def g():\n  class B: k = n\n  return B.k\n return g\ng = make(1)",
        "return g()",
        "g.__closure__[0].cell_contents = 2",
    ),
    ("g = (lambda n: lambda: n)(a)", "return g.__closure__[0].cell_contents.k", "a.k = 2"),
    (SWAP, "old = use(b); k = current.k; use(old); return k", "b.k = 2"),
    (SWAP, "return [use(b), current.k, use(a)][1]", "b.k = 2"),
    ("A.__call__ = lambda self, match: str(self.k)", "return re.sub('x', a, 'x')", "a.k = 2"),
    ("A.__fspath__ = lambda self: str(self.k)", "return os.fsencode(a)", "a.k = 2"),
    ("", "return eval('a.k', {'a': b})", "b.k = 2"),
    ("", "return eval('(lambda: a.k)()', {'a': b})", "b.k = 2"),
    ("", "return '{v.k}'.format(v=a)", "a.k = 2"),
    ("", "v = a; return '{v.k}'.format(**locals())", "a.k = 2"),
    ("", "return str.format('{0.k}', a)", "a.k = 2"),
    ("", "return [*map('{0.k}'.format, [a])]", "a.k = 2"),
    ("", "return [text.format(a) for text in ('{0.k}', '')]", "a.k = 2"),
    ("n = 'k'", "return ('{v.' + n + '}').format(v=a)", "a.k = 2"),
    ("", "return os.getenv('INDIRECT', default='')", "os.environ['INDIRECT'] = 'b'"),
    ("", "return os.getenv(default='', key='INDIRECT')", "os.environ['INDIRECT'] = 'b'"),
    ("", "return os.getenv(*['INDIRECT'])", "os.environ['INDIRECT'] = 'b'"),
    ("g = functools.partial(os.getenv, 'INDIRECT')", "return g()", "del os.environ['INDIRECT']"),
    ("g = functools.partial(getattr, a)", "return g('k')", "a.k = 2"),
    ("g = functools.partial(pickle.dumps, protocol=2)", "return g(a)", "a.k = 2"),
    ("g = functools.partial(functools.cache(lambda n: [n]), 1)", "return g()[0]", "g()[0] = 2"),
    ("", "return importlib.import_module(name='indirect_parts.inner').K", INNER),
    ("", "return importlib.import_module('.inner', 'indirect_parts').K", INNER),
    ("", "return __import__('indirect_parts.inner', fromlist=['K']).K", INNER),
    ("", "return [*map(importlib.import_module, ['indirect_parts.inner'])][0].K", INNER),
    ("", "return [*map(eval, ['K'])]", "K = 2"),
    ("", "return [*map(a.__getattribute__, 'k')]", "a.k = 2"),
    ("", "return same(a).__getattribute__('k')", "a.k = 2"),
    ("", "return object.__getattribute__(same(a), 'k')", "a.k = 2"),
    ("A.g = functools.cache(lambda self: [1])", "return same(a).g()[0]", "a.g()[0] = 2"),
    ("", "try: return same(a).new\n except: return 0", "a.new = 2"),
    (
        "def g(): return same(a).new",
        "try: return g()\n except AttributeError: return 0",
        "A.new = 2",
    ),
    (
        "",
        "try: return operator.attrgetter('new')(a)\n except AttributeError: return 0",
        "a.new = 2",
    ),
    ("A.p = property(lambda self: same(b).new)", "return getattr(a, 'p', 0)", "b.new = 2"),
    ("type T = A", "return isinstance(a, T.__value__)", "type T = int"),
    ("type T = A\nA.n = 1", "return T.__value__.n", "A.n = 2"),
    ("type T[U] = list[T] | U", "return typing.cast(T[int], K), str(T.__value__)", "K = 2"),
    ("P = typing.ParamSpec('P')", "return typing.cast(typing.Callable[P, int], K)", "K = 2"),
    (PROTOCOL, "return isinstance(a, P)", "a.new = 2"),
    (PROTOCOL, "return isinstance(a, P)", "P.register(A)"),
    ("e = OSError(2, 'gone')", "return e.errno", "e.errno = 3"),
    ("class E(KeyError, OSError): ...\ne = E()", "return e.errno", "e.errno = 3"),
    ("e = StopIteration(1)", "return e.value", "e.value = 2"),
    ("m = re.match('a+', 'aa')", "return m.group()", "m = re.match('a+', 'a')"),
    ("class B: k: int", "return typing.get_type_hints(B)", "B.__annotations__['k'] = str"),
    ("", "v = a; return vars()['v'].k", "a.k = 2"),
    ("A.n = 1", "a.n = 0\n del a.n\n return a.n", "A.n = 2"),
    (SWAP, "old = use(b)\n k = current.k\n use(old)\n return k", "b.k = 2"),
]
QUIET = [  # definitions, the function's body, a change that it cannot see
    ("", "return os.getenv('OTHER', default='')", "os.environ['INDIRECT'] = 'b'"),
    ("", "class B: k = a.k\n return B.k", "a.unread = 1"),
]


def unseen(fn, /, *args):
    """It bakes in the answer, and leaves only the code to go by."""
    tracer = sys.gettrace()
    sys.settrace(None)
    try:
        return baking(fn, *args)
    finally:
        sys.settrace(tracer)


@pytest.fixture
def program(monkeypatch):
    """The globals of a module whose `f` uses its argument: one that does not is guarded more."""
    for name in ("indirect", "indirect_parts", "indirect_parts.inner"):
        monkeypatch.setitem(sys.modules, name, ModuleType(name))
        sys.modules[name].K = 1
    monkeypatch.setenv("INDIRECT", "a")

    def define(definitions, body):
        names = vars(sys.modules["indirect"])
        try:
            exec(f"{PRELUDE}{definitions}\ndef f(x):\n x + 1\n {body}", names)
        except SyntaxError:
            if sys.version_info >= (3, 15):
                raise
            pytest.skip("the syntax is not in this Python")
        return names

    return define


@pytest.mark.parametrize("compiler", [baking, unseen])
@pytest.mark.parametrize(("definitions", "body", "change"), CASES)
def test_a_change_is_seen(program, definitions, body, change, compiler):
    names = program(definitions, body)
    kernel = specialised(names["f"], compiler)
    before = kernel(0)
    assert not compiles(kernel, 0)
    exec(change, names)
    assert kernel(0) == names["f"](0) != before


@pytest.mark.parametrize(("definitions", "body", "change"), QUIET)
def test_what_is_not_read_costs_no_compile(program, definitions, body, change):
    names = program(definitions, body)
    kernel = specialised(names["f"], baking)
    kernel(0)
    exec(change, names)
    assert not compiles(kernel, 0)
