"""Witnesses over tensors and torch.nn's modules."""

import functools

import pytest
import torch
import ways
from instruments import Instrumented
from machine import run_machine
from model_parts import Part
from worlds import LONGEST_WAIT, Catalogue, Model, World, answers_around

# Patching torch's own classes would outlast a failing test. A subclass with copies of torch's
# functions has the same code, and so is followed natively all the same.
_OWN_CLASSES = """
    def own(base, *names):
        copies = {name: types.FunctionType(getattr(base, name).__code__,
                                           getattr(base, name).__globals__) for name in names}
        return type('Leaf', (type('Own', (base,), copies),), {})
"""


def _container(base, index_method, make, first, last, breaking):
    names = ["__getitem__", "__len__", *index_method]
    return Part(
        f"""{_OWN_CLASSES}
    Leaf = own(nn.{base}, *{names}); Own = Leaf.__base__
    one, two = nn.Linear(2, 2), nn.ReLU()
    x = Leaf({make})
        """,
        f"""
        len: 2
        '[{first}]': {{type: torch.nn.Linear}}
        '[{last}]': {{type: torch.nn.ReLU}}
        """,
        [
            f"x[{first}] = two",
            f"del x[{first}]",
            "x.add_module('other', one)",
            "x._modules = dict(zip(x._modules, [two, one]))",
            "Own.__getitem__ = lambda self, key: one",
            "Own.__getitem__.__code__ = (lambda self, key: None).__code__",
            "Own.__len__ = lambda self: 3",
            "Own.__len__.__code__ = (lambda self: 3).__code__",
            "Own._modules = property(lambda self: {})",
            *(f"x.{name} = lambda *_: '1'" for name in index_method),
            *(f"Own.{name} = lambda *_: '1'" for name in index_method),
            *breaking,
        ],
        [f"x[{first}] = nn.Linear(1, 1)", "x._modules = collections.OrderedDict(x._modules)"],
    )


_REORDER = "x._modules['0'] = x._modules.pop('0')"
PARTS = {
    "children": Part(
        f"""{_OWN_CLASSES}
    Leaf = own(nn.Module, '__getattr__'); Own = Leaf.__base__
    x = Leaf(); x.weight, x.child, x.step = nn.Parameter(torch.zeros(2)), nn.ReLU(), 0
    x.register_buffer('mask', torch.zeros(3))
    def tick(): x.step += 1
        """,
        """
        no_attr: [absent]
        .training: {is: true}
        ._forward_hooks: {len: 0}
        .weight: {torch: {shape: [2]}}
        .mask: {torch: {shape: [3]}}
        .child: {type: torch.nn.ReLU, .inplace: {is: false}}
        """,
        [
            "x.eval()",
            "x.register_forward_hook(print)",
            "x.weight = nn.Parameter(torch.zeros(3))",
            "x.weight = None",
            "x.mask = torch.zeros(2)",
            "x.child = nn.Tanh()",
            "x.child.inplace = True",
            "del x.child",
            "x.absent = nn.ReLU()",
            "x.register_buffer('absent', None)",
            "x._parameters['child'] = None",
            "x._buffers = {}",
            "vars(x)['weight'] = None",
            "Own.weight = None",
            "Own.__getattr__ = lambda self, name: None",
            "Own.__getattr__.__code__ = (lambda self, name: None).__code__",
            "x.__class__ = type('Other', (Leaf,), {'__dict__': property(lambda self: {})})",
        ],
        [
            "x.weight = nn.Parameter(torch.ones(2))",
            "x._modules['weight'] = None",
            "x._parameters = collections.OrderedDict(x._parameters)",
            "x._parameters = collections.UserDict(x._parameters)",
            "parametrize.register_parametrization(x, 'weight', nn.Softmax(0))",
        ],
    ),
    "module_list": _container("ModuleList", ["_get_abs_string_index"], "[one, two]", 0, -1, []),
    "sequential": _container("Sequential", ["_get_item_by_idx"], "one, two", 0, -1, [_REORDER]),
    "module_dict": _container("ModuleDict", [], "{'a': one, 'b': two}", '"a"', '"b"', []),
    "tensors": Part(
        """
        base = torch.zeros(4)
        x = [nn.Parameter(torch.zeros(2, 3)), torch.zeros([2] * 6), base[:2]]
        x.append(torch.zeros(2, 4)[:, :2])
        """,
        """
        '[0]': {torch: {dtype: float32, shape: [2, 3], device: cpu, requires_grad: true}}
        '[1]': {torch: {shape: [2, 2, 2, 2, 2, 2], contiguous: true, requires_grad: false}}
        '[2]': {torch: {requires_grad: false}}
        '[3]': {torch: {strides: [4, 1]}}
        """,
        [
            "x[0].data = x[0].data[:1]",
            "x[0].data = torch.zeros(2, 4)",
            "x[0].data = torch.zeros(2, 3, 1)",
            "x[0].data = x[0].data.double()",
            "x[0].requires_grad_(False)",
            "x[0].untyped_storage().resize_(0)",
            "x[0].__class__ = type('Sub', (nn.Parameter,), {})",
            "kept = nn.Parameter(torch.zeros(5)); torch.utils.swap_tensors(x[0], kept)",
            "reuse(x, 0, lambda: nn.Parameter(torch.zeros(2, 3, device='meta')))",
            "x[1].requires_grad_()",
            "x[1].transpose_(0, 5)",
            "x[1].resize_(2, 2, 2, 2, 2, 1)",
            "x[1].unsqueeze_(0)",
            "x[1].add_(torch.zeros(1, requires_grad=True))",
            "base.requires_grad_()",
            "x[3].as_strided_((2, 2), (3, 1))",
            "x[3].t_()",
            "torch._C._set_neg(x[3], True)",
        ],
        ["x[0].data = torch.ones(2, 3)", "x[1].add_(1)", "x[1].share_memory_()"],
    ),
}
TORCH = Catalogue(
    PARTS, ["torch"], torch=torch, nn=torch.nn, parametrize=torch.nn.utils.parametrize
)


@pytest.fixture(scope="module")
def instrumented():
    return Instrumented(TORCH.sources)


@pytest.mark.parametrize(("name", "change", "holds"), list(TORCH.changes()))
def test_change_to_a_warm_model(name, change, holds):
    answer = {0 if holds else None}
    assert answers_around(TORCH, name, change) == ({0}, answer, answer)


def test_changes_in_any_order():
    run_machine(TORCH)


@pytest.mark.parametrize(
    ("method", "name"),
    [("__getattribute__", "children"), ("child", "children"), ("_modules", "sequential")],
)
def test_patch_to_the_base_of_every_module(method, name):
    world = World(TORCH)
    model = Model(world, [name])
    assert world.warm(name, model, 12) == {0}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(torch.nn.Module, method, property(lambda self: None), raising=False)
        assert world.answers(name, model) == [None]
    assert world.warm(name, model, 12) == {0}


def test_index_beyond_a_machine_word():
    class Sized(torch.nn.ModuleList):
        def __len__(self):
            return 1

    guard = ways.build("c", "frames: {f: {signature: '(x, at)', guards: {'x[at]': {}}}}").f
    layers = torch.nn.ModuleList([torch.nn.ReLU()])
    layers.__class__ = Sized
    assert [guard(layers, at) for at in (0, 2**70, -(2**70))] == [0, None, None]


@pytest.mark.parametrize("name", PARTS)
def test_warm_part_is_not_walked(instrumented, name):
    world = World(TORCH, instrumented.module)
    warm = functools.partial(world.warm, name, Model(world, [name]))
    assert warm(LONGEST_WAIT) == {0}
    assert instrumented.runs_in(lambda: warm(50)) == 0


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("*code", "children"),
        ("gg_note_tensor", "tensors"),
        ("gg_note_trait", "tensors"),
        ("sizes[", "tensors"),
        ("strides[", "tensors"),
    ],
)
def test_missing_note_is_caught(instrumented, kind, name):
    assert instrumented.misses_a_change(TORCH, name, without=kind)
