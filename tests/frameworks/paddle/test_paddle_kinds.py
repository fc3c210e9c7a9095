"""Each row of the tables from Paddle's guards to ours, against Paddle's own guard."""

import re
import runpy
import sys

import numpy as np
import paddle
import paddle.distributed as dist
import pytest
from kind_tables import PAGE, Examples, rows
from paddle.jit.sot.infer_meta import DistInfo
from paddle_harness import CACHE, on_frame, ones

import guardgen

core = paddle.core
RATE = 1
THING, LAYER, OTHER_LAYER, ROW = object(), paddle.nn.ReLU(), paddle.nn.ReLU(), np.arange(3.0)
IDLE = paddle.nn.ReLU()
IDLE.eval()
with paddle.LazyGuard():
    LAZY = paddle.nn.Linear(2, 3).weight


def frame_of(n, items=()):
    pass


def is_odd(n):
    return n % 2 == 1


GUARDS = {  # Paddle's guard, a value that passes, and one that does not
    "TypeMatchGuard": (core.TypeMatchGuard(int), 1, True),
    "IdMatchGuard": (core.IdMatchGuard(THING), THING, object()),
    "ValueMatchGuard": (core.ValueMatchGuard(3), 3, 3.0),
    "LengthMatchGuard": (core.LengthMatchGuard(2), [1, 2], (1,)),
    "InstanceCheckGuard": (core.InstanceCheckGuard(dict), vars(LAYER)["_buffers"], []),
    "AttributeMatchGuard": (core.AttributeMatchGuard(LAYER, "training"), OTHER_LAYER, IDLE),
    "DtypeMatchGuard": (core.DtypeMatchGuard(paddle.float32), ones(1), ones(1, dtype="int32")),
    "ShapeMatchGuard": (core.ShapeMatchGuard([None, 3], 0), ones(5, 3), ones(3, 5)),
    "LayerMatchGuard": (core.LayerMatchGuard(LAYER), LAYER, OTHER_LAYER),
    "WeakRefMatchGuard": (core.WeakRefMatchGuard(is_odd), is_odd, frame_of),
    "NumPyDtypeMatchGuard": (core.NumPyDtypeMatchGuard(np.dtype("f")), np.ones(1, "f"), ROW),
    "NumPyArrayShapeMatchGuard": (core.NumPyArrayShapeMatchGuard([None, 3], 0), ROW[None], ROW),
    "NumPyArrayValueMatchGuard": (core.NumPyArrayValueMatchGuard(ROW), ROW.copy(), ROW + 1),
    "IsNotDenseTensorHoldAllocationMatchGuard": (
        core.IsNotDenseTensorHoldAllocationMatchGuard(),
        *(LAZY, ones(1)),
    ),
    "GuardGroup": (
        core.GuardGroup([core.TypeMatchGuard(list), core.LengthMatchGuard(2)]),
        *([1, 2], (1, 2)),
    ),
}

N, constant, binary = core.LocalVarExprNode("n"), core.ConstantExprNode, core.BinaryExprNode
NODES = {
    "LocalVarExprNode": N,
    "GlobalVarExprNode": core.GlobalVarExprNode("RATE"),
    "ExternVarExprNode": binary(N, core.ExternVarExprNode("limit", 3), "=="),
    "ConstantExprNode": binary(N, constant(3), "=="),
    "AttributeExprNode": core.AttributeExprNode(N, "real"),
    "ItemExprNode": core.ItemExprNode(core.LocalVarExprNode("items"), constant(1)),
    "UnaryExprNode": binary(core.UnaryExprNode(N, "-"), constant(-3), "=="),
    "BinaryExprNode": binary(binary(N, constant(2), "%"), constant(1), "=="),
    "ExprGuardNode": binary(N, constant(2), ">"),
    "DummyGuardNode": core.DummyGuardNode(),
    "LambdaGuard": core.GuardNode(core.LambdaGuard(is_odd), [N]),
}


@pytest.fixture(scope="module")
def guards(build):
    checks = (
        f"{kind}: {{signature: (x), guards: {{x: {to}}}}}" for kind, to in rows("Guard").items()
    )
    conditions = (
        f"{kind}: {{signature: '(n, items, G)', where: '{to}'}}"
        for kind, to in rows("Expression or node").items()
    )
    externs = {"thing": THING, "layer": LAYER, "function": is_odd, "row": ROW}
    externs |= {"limit": 3, "predicate": is_odd}
    frames = "".join(f"\n  {frame}" for frame in (*checks, *conditions))
    return build(f"externs: [{', '.join(externs)}]\nframes:{frames}", **externs)


@pytest.mark.parametrize("kind", rows("Guard"))
def test_guard(guards, kind):
    theirs, *values = GUARDS[kind]
    assert list(map(theirs.check, values)) == [True, False]
    assert list(map(getattr(guards, kind), values)) == [0, None]


@pytest.mark.parametrize("kind", rows("Expression or node"))
def test_expression(guards, kind, monkeypatch):
    node = NODES[kind]
    tree = core.GuardTree(
        [[node if isinstance(node, core.GuardNodeBase) else core.ExprGuardNode(node)]]
    )
    answers = []
    for n in (3, 0):
        monkeypatch.setitem(globals(), "RATE", n)
        answers.append(on_frame(frame_of, (n, [1, n]), tree.lookup))
        assert getattr(guards, kind)(n, [1, n], globals()) == answers[-1]
    assert answers == [0, 0 if kind == "DummyGuardNode" else None]


others = Examples()


def frame(body, header="", backend="python"):
    text = f"{header}\nframes: {{f: {{signature: (n), {body}}}}}"
    return guardgen.compile(guardgen.loads(text), backend).f


def theirs_and_ours(chains, body, values):
    tree = core.GuardTree(chains)
    answers = [on_frame(frame_of, (value,), tree.lookup) for value in values]
    assert list(map(frame(body), values)) == answers
    return answers


@others("GuardNode")
def _():
    node = core.GuardNode(core.TypeMatchGuard(int), [core.AttributeExprNode(N, "real")])
    assert theirs_and_ours([[node]], "guards: {n.real: {type: int}}", [1, 1.0]) == [0, None]


@others("TensorDistMetaMatchGuardNode")
def _():
    layouts = [([0, 1], dist.Shard(0)), ([0, 1], dist.Shard(1)), ([0, 2], dist.Shard(0))]
    tensors = [dist.shard_tensor(ones(4, 4), dist.ProcessMesh(r), [p]) for r, p in layouts]
    reader = core.ExternVarExprNode("from_tensor", DistInfo.from_tensor)
    node = core.TensorDistMetaMatchGuardNode(DistInfo.from_tensor(tensors[0]), [N, reader])
    ours = "guards: {n: {paddle: {mesh: [0, 1], placements: [shard(0)]}}}"
    assert theirs_and_ours([[node]], ours, tensors) == [0, None, None]


@others("GuardTree.lookup")
def _():
    chains = [[core.ExprGuardNode(binary(N, constant(least), ">"))] for least in (5, 2)]
    ours = "entries: [{where: n > 5}, {where: n > 2}]"
    assert theirs_and_ours(chains, ours, [9, 4, 0]) == [0, 1, None]


@others("GuardTree.stringify")
def _():
    spec = guardgen.loads("frames: {f: {signature: (n), guards: {n: {len: 2}}}}")
    assert "n: {len: 2}" in spec.dumps()


@others("A dynamic dimension's lower bound")
def _():
    node = core.GuardNode(core.ShapeMatchGuard([None], 1), [N])
    ours = "guards: {n: {paddle: {shape: [rows]}}}, where: rows >= 1"
    assert theirs_and_ours([[node]], ours, [ones(7), ones(0)]) == [0, None]


@others("Grad mode")
def _():
    guard = frame("where: paddle.is_grad_enabled()", "imports: paddle")
    assert guard(0) == 0
    with paddle.no_grad():
        assert guard(0) is None


@others("Strict mode")
def _():
    calls = []

    class Counted:
        def __eq__(self, other):
            calls.append(other)
            return other is self

    compiled = paddle.jit.to_static(lambda c, x: x + isinstance(c, int), full_graph=False)
    args = Counted(), ones(1)
    for audit in (False, True):
        CACHE.clear()
        with guardgen.accelerate("paddle", audit=audit):
            compiled(*args)
            calls.clear()
            compiled(*args)
            assert len(calls) == 1 + audit


@others("Cleanup of temporaries")
def _():
    guard = frame("guards: {'n[0].weight': {paddle: {shape: [9]}}}", backend="c")
    layers = [paddle.nn.Linear(2, 3)]
    before = sys.getrefcount(layers[0]), sys.getrefcount(layers[0].weight)
    answers = {guard(layers) for _ in range(100)}
    after = sys.getrefcount(layers[0]), sys.getrefcount(layers[0].weight)
    assert (answers, after) == ({None}, before)


@pytest.mark.parametrize("kind", rows("Other"))
def test_other(kind):
    others[kind]()


def test_the_tables_have_every_kind():
    kinds = {name for name in dir(core) if re.search("Guard|ExprNode", name)}
    concrete = {name for name in kinds if not re.search(r"Base|CheckGuardNode\d", name)}
    listed = [*rows("Guard"), *rows("Expression or node"), *rows("Other")]
    assert concrete <= {name.partition(".")[0] for name in listed}


def test_the_example_runs(monkeypatch, tmp_path):
    monkeypatch.setenv("MIN_GRAPH_SIZE", "0")
    (example,) = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
    (path := tmp_path / "example.py").write_text(example)
    assert runpy.run_path(str(path))["host"].report().replaced == 2
