"""Printing and dumping lose nothing."""

import ast
import functools
import math

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from spec_samples import SAMPLES

from guardgen.spec import arrays, checks
from guardgen.spec.expression import VALUE, Expression, to_text
from guardgen.spec.load import loads
from guardgen.spec.model import Frame, Guard, Import, Node, Parameter, ParameterKind, Spec

E = Expression.parse
LOAD = ast.Load()
seeded = settings(
    derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)

AWKWARD = [
    "",
    " ",
    "a b",
    "x",
    "np",
    "int",
    "null",
    "~",
    "1",
    "1e5",
    "inf",
    "<<",
    "...",
    "-",
    "- a",
]
AWKWARD += ["a: b", "a:", "a #b", "'", '"', "\\", "'\"\n", "\x85", "[0]", "a,b", "é😀", "k" * 1100]
texts = st.sampled_from(AWKWARD) | st.text(max_size=4)
tokens = st.one_of(
    st.sampled_from([None, True, False, ..., 0, 0.0, 2j, 1e22j, math.inf, 2**70, "\ud800"]),
    st.integers(min_value=0),
    st.floats(min_value=0.0).map(abs),
    texts,
    st.binary(max_size=2),
)
constants = st.builds(ast.Constant, tokens | st.floats() | st.integers() | st.complex_numbers())


def few(items, least=0):
    return st.lists(items, min_size=least, max_size=3)


def tuples(items):
    return few(items).map(tuple)


def operators(base, without=()):
    return st.sampled_from([kind() for kind in base.__subclasses__() if kind not in without])


def names(*choices):
    return st.sampled_from(choices).map(lambda name: ast.Name(name, LOAD))


def displays(inner):
    return st.one_of(
        few(inner).map(lambda items: ast.Tuple(items, LOAD)),
        few(inner).map(lambda items: ast.List(items, LOAD)),
        few(inner, 1).map(ast.Set),
        few(st.tuples(inner, inner)).map(
            lambda pairs: ast.Dict([key for key, _ in pairs], [value for _, value in pairs])
        ),
    )


def trailers(base, inner):
    bound = st.none() | inner
    part = inner | st.builds(ast.Slice, bound, bound, bound)
    index = part | few(part).map(lambda parts: ast.Tuple(parts, LOAD))
    keywords = st.lists(st.builds(ast.keyword, st.just("key"), inner), max_size=1)
    return st.one_of(
        st.builds(ast.Attribute, base, st.just("real"), st.just(LOAD)),
        st.builds(ast.Subscript, base, index, st.just(LOAD)),
        st.builds(ast.Call, base, few(inner), keywords),
    )


def operations(inner, without=()):
    comparisons = few(st.tuples(operators(ast.cmpop, without), inner), 1)
    return st.one_of(
        st.builds(ast.UnaryOp, operators(ast.unaryop), inner),
        st.builds(ast.BinOp, inner, operators(ast.operator) | st.just(ast.Pow()), inner),
        st.builds(ast.BoolOp, operators(ast.boolop), few(inner, 2)),
        st.builds(ast.IfExp, inner, inner, inner),
        st.builds(
            lambda left, rest: ast.Compare(left, [op for op, _ in rest], [e for _, e in rest]),
            inner,
            comparisons,
        ),
    )


any_tree = st.recursive(
    names("a", "é") | st.builds(ast.Constant, tokens),
    lambda inner: displays(inner) | operations(inner) | trailers(inner, inner),
    max_leaves=10,
)


@settings(seeded, max_examples=300)
@given(any_tree)
def test_printed_tree_parses_back(tree):
    assert ast.dump(ast.parse(to_text(tree), mode="eval").body) == ast.dump(tree)


@pytest.mark.parametrize(
    "text",
    ["{1: 2}", "2j", "(1, 2)", "(1).real", "(-1) ** 2", "a[(1, 2):]", "a[1:2, ::3]", "a['k'].b"],
)
def test_tidy_text_is_kept(text):
    assert E(text).text == text


@pytest.mark.parametrize("number", [-1, -0.0, -math.inf, math.nan, complex(-0.0, -2), 1 + 2j])
def test_hand_built_constant_keeps_its_value(number):
    text = to_text(ast.Subscript(ast.List([ast.Constant(number)], LOAD), ast.Constant(0), LOAD))
    assert repr(eval(text)) == repr(number)
    assert E(text).text == text


def test_shared_node_is_printed_for_each_place():
    total = E("a + b").tree
    assert to_text(ast.Attribute(total, "c", LOAD)) == "(a + b).c"
    twice = ast.BinOp(ast.BinOp(total, ast.Add(), ast.Constant(1)), ast.Mult(), total)
    assert to_text(twice) == "(a + b + 1) * (a + b)"


@st.composite
def trees(draw, *known):
    """Trees that the language allows, over the known names."""
    return draw(allowed(*known))


@functools.cache
def allowed(*known):
    return st.recursive(
        names(*known) | constants,
        lambda inner: (
            displays(inner)
            | operations(inner, without=(ast.Is, ast.IsNot))
            | trailers(names(*known), inner)
        ),
        max_leaves=4,
    )


def chains(base, inner):
    return trailers(base, inner).map(Expression.from_tree)


operand_trees = trees("np", "null", "len")
live_trees = trees("x", "true", "np")
data = (operand_trees | constants | displays(constants)).map(Expression.from_tree)
sources = live_trees.filter(lambda t: not isinstance(t, ast.Tuple)).map(Expression.from_tree)
sizes = st.sampled_from(["0", "-0", "8", "_", "x", "true", "max(x, 2)"]).map(E)
fields = st.one_of(
    st.builds(arrays.Dtype, st.sampled_from([("bool",), ("int8", "float32")])),
    st.builds(arrays.Shape, tuples(sizes)),
    st.builds(arrays.Strides, tuples(sizes).map(lambda some: (E("..."), *some, E("-1")))),
    st.builds(arrays.Device, st.just("cuda"), st.none() | st.integers(0, 9)),
    st.builds(arrays.Contiguous, st.booleans()),
    st.builds(arrays.Aligned, st.integers(1, 2**62)),
)
plain_checks = st.one_of(
    *(st.builds(kind, chains(names("np"), operand_trees)) for kind in (checks.Is, checks.Type)),
    *(st.builds(kind, tuples(data)) for kind in (checks.In, checks.Keys)),
    st.builds(checks.Equals, data),
    st.builds(checks.HasAttr, tuples(texts)),
    st.builds(checks.Repr, texts),
    st.builds(checks.Len, sizes),
    st.builds(arrays.Torch, tuples(fields)),
)
paths = chains(names(VALUE), live_trees).filter(lambda path: not isinstance(path.tree, ast.Call))


@st.composite
def groups(draw, depth=2):
    inner = groups(depth - 1)
    nesting = (
        st.builds(checks.Access, paths, inner)
        | st.builds(checks.Each, inner)
        | st.builds(checks.AnyOf, tuples(inner))
    )
    return draw(tuples(plain_checks | nesting if depth else plain_checks))


guards = st.builds(Guard, st.just(E("x")) | sources, groups())
nodes = st.builds(Node, st.none(), tuples(guards), tuples(sources), tuples(sources))


def spec_of(root, default=None):
    parameters = (Parameter("x"), Parameter("true", ParameterKind.KEYWORD_ONLY, default))
    return Spec((Frame("f", parameters, root),), (Import("numpy", "np"),), ("null",))


@seeded
@given(nodes, texts.filter(bool), data)
def test_built_spec_loads_back(node, name, default):
    spec = spec_of(Node(name, entries=(node, Node(entries=()), Node(name))), default)
    assert loads(spec.dumps()) == spec


@settings(seeded, max_examples=300)
@given(data)
def test_data_loads_back(operand):
    spec = spec_of(Node(guards=(Guard(E("x"), (checks.Equals(operand), checks.In((operand,)))),)))
    assert loads(spec.dumps()) == spec


@pytest.mark.parametrize("text", SAMPLES, ids=range(len(SAMPLES)))
def test_sample_loads_back(text):
    spec = loads(text)
    assert loads(spec.dumps()) == spec


def test_dump_reads_as_written():
    text = """\
imports: [numpy as np]
frames:
  f:
    signature: (x, /, n=1, *, mode=None)
    guards:
      x:
        numpy: {dtype: float32, shape: [rows, ...]}
        .base: {is: None}
    entries:
      - name: small
        guards:
          mode: {in: [fast, 'int', !py np.pi, .nan]}
          n:
            equals: (1, 2)
        where:
          - rows < 8
      - {}
"""
    assert loads(text).dumps() == text
