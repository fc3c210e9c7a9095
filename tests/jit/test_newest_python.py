"""The values and syntax that Python 3.15 has and older releases lack."""

import builtins
import sys

import pytest
from specialising import baking, compiles, specialised, unchanged

import guardgen

pytestmark = pytest.mark.skipif(sys.version_info < (3, 15), reason="they are not in this Python")


def frozen(**items):
    return builtins.frozendict(items)


@pytest.mark.parametrize("backend", ["python", "c"])
@pytest.mark.parametrize("fn", [repr, lambda d: repr(d["a"]), lambda d: repr([*d.values()])])
def test_a_frozendict_is_guarded_by_its_items(fn, backend):
    kernel, inner = specialised(fn, baking, backend=backend), [1]
    values = [frozen(a=1), frozen(a=1.0), frozen(a=inner), frozen(a=1, b=2), frozen(b=2, a=1)]
    assert [*map(kernel, values)] == [*map(fn, values)]
    assert not compiles(kernel, frozen(a=1))
    inner.append(2)
    assert kernel(values[2]) == fn(values[2])


@pytest.mark.parametrize("backend", ["python", "c"])
def test_a_frozendict_is_compared_strictly(backend):
    text = "frames: {f: {signature: (x), guards: {x: {equals: !py 'frozendict(a=1, b=0.0)'}}}}"
    f = guardgen.compile(guardgen.loads(text), backend=backend).f
    assert f(frozen(a=1, b=0.0)) == 0
    others = [frozen(a=True, b=0.0), frozen(a=1, b=-0.0), frozen(b=0.0, a=1), {"a": 1, "b": 0.0}]
    assert [*map(f, others)] == [None] * 4


def test_a_template_string_is_guarded_by_its_parts():
    kernel = specialised(repr, baking)
    for text in ('t"a{1}"', 't"a{1.0}"', 't"b{1}"', 't"a{1:4}"', 't"a{1!r}"'):
        assert kernel(eval(text)) == repr(eval(text))
    assert not compiles(kernel, eval('t"a{1}"'))


@pytest.fixture
def with_lazy_module(tmp_path, monkeypatch):
    def function_of(text):
        exec(text, namespace := {"__name__": "user"})
        return namespace["f"]

    (tmp_path / "late.py").write_text("import types\nconfig = types.SimpleNamespace(rate=2)")
    monkeypatch.syspath_prepend(tmp_path)
    yield function_of
    sys.modules.pop("late", None)


@pytest.mark.parametrize("compiler", [baking, unchanged])
@pytest.mark.parametrize(
    "text",
    [
        "lazy import late\ndef f(x): return x * late.config.rate",
        "lazy from late import config\ndef f(x): return x * config.rate",
    ],
)
def test_what_is_imported_lazily_is_guarded(with_lazy_module, text, compiler):
    kernel = specialised(with_lazy_module(text), compiler)
    assert [kernel(1), kernel(1), compiles(kernel, 1)] == [2, 2, False]
    sys.modules["late"].config.rate = 5
    assert compiles(kernel, 1) and kernel(1) == 5


def test_a_compiler_may_look_inside_a_lazy_import(with_lazy_module):
    def reading(fn, x):
        rate = fn.__globals__["late"].resolve().config.rate
        return lambda x: x * rate

    text = "lazy import late\ndef f(x): return x * late.config.rate"
    kernel = specialised(with_lazy_module(text), reading)
    assert kernel(1) == 2
    sys.modules["late"].config.rate = 5
    assert kernel(1) == 5


@pytest.mark.parametrize("name", ["late", "not_installed"])
def test_a_lazy_import_that_is_not_used_stays_lazy(with_lazy_module, name):
    text = f"lazy import {name}\ndef f(x): return {name}.config if x else 0"
    kernel = specialised(with_lazy_module(text), baking)
    assert kernel(0) == 0 and not compiles(kernel, 0)
    assert name not in sys.modules
