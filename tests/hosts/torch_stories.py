"""Programs that between them make Dynamo use every kind of guard.

Each yields the results of its calls: twice with the same values, and then with changed ones.
"""

import collections
import contextlib
import dataclasses
import enum
import itertools
import math
import types
import weakref

import numpy as np
import pytest
import torch
from torch._dynamo.comptime import comptime
from torch._dynamo.guards import GuardBuilder, install_guard
from torch._dynamo.source import GenericAttrSource, LocalSource
from torch._library.opaque_object import register_opaque_type
from torch._opaque_base import OpaqueBase
from torch.autograd import forward_ad

X = torch.arange(4.0)
SETTINGS = {"scale": 2}
STORIES = {}


def story(**config):
    def register(function):
        STORIES[function.__name__] = (function, config)
        return function

    return register


def each_changed(compiled, make, **changes):
    """Call with the usual arguments, and with each of them changed in turn.

    A miss runs eagerly, so one entry is asked about every change.
    """
    yield compiled(**make())
    yield compiled(**make())
    with torch.compiler.set_stance("eager_on_recompile"):
        for name, values in changes.items():
            for value in values:
                yield compiled(**make() | {name: value})
    yield compiled(**make())


@contextlib.contextmanager
def changed(owner, name, value):
    """Meanwhile, the dict's item or the object's attribute has this value."""
    with pytest.MonkeyPatch.context() as patch:
        if isinstance(owner, dict):
            patch.setitem(owner, name, value)
        else:
            patch.setattr(owner, name, value, raising=False)
        yield


class Colour(enum.Enum):
    RED, BLUE = 1, 2


class Box:
    def __init__(self, **attributes):
        self.__dict__.update(attributes)

    def one(self):
        return 1


@story()
def constants(compile):
    def f(x, none, yes, no, zero, nan, complex_nan, text, colour, dtype, device, size, pair):
        n = len(text) + colour.value + size[0] + pair[0] + (none is None) + yes + no
        return (x * n + math.copysign(1, zero)).to(device, dtype), x * nan, x * complex_nan.real

    usual = {"x": X, "none": None, "yes": True, "no": False, "zero": 0.0, "text": "a"}
    usual |= {"nan": math.nan, "complex_nan": complex(5, math.nan), "colour": Colour.RED}
    usual |= {"dtype": torch.float64, "device": torch.device("cpu"), "size": torch.Size([2])}
    yield from each_changed(
        compile(f),
        lambda: usual | {"pair": (1, 2)},
        none=[0],
        yes=[1, False],
        no=[0, True],
        zero=[-0.0, 0, 1.0],
        nan=[float("nan"), 1.0],
        complex_nan=[complex(7, math.nan), 1j],
        text=["b", b"a"],
        colour=[Colour.BLUE],
        dtype=[torch.float32],
        device=[torch.device("cpu")],
        size=[torch.Size([2]), torch.Size([3]), (2,)],
        pair=[(1.0, 2), (True, 2), [1, 2], (1, 2, 3)],
    )


class Overriding(dict):
    def __getitem__(self, key):
        return dict.__getitem__(self, key) + 1


def reordered():
    mapping = collections.OrderedDict(b=2, a=1)
    mapping.move_to_end("b")
    return mapping


@story()
def containers(compile):
    def f(x, items, plain, ordered, by_class, sub, members, proxy, queue):
        n = items[0] + len(items) + plain["a"] + ("b" in plain) + len(plain) + sub["a"] + queue[0]
        n += next(reversed(ordered.items()))[1] * len(next(iter(ordered)))
        n += sum(i * v for i, v in enumerate(ordered.values())) + sum(by_class.values())
        return x * (n + (1 in members) + (5 in members) + sum(members) + sum(proxy.values()))

    def make():
        return {
            "x": X,
            "items": [1, 2],
            "plain": {"a": 1},
            "ordered": collections.OrderedDict(a=1, b=2),
            "by_class": {int: 1, Box: 2},
            "sub": Overriding(a=1),
            "members": {1, 2},
            "proxy": types.MappingProxyType({"a": 1, "b": 2}),
            "queue": collections.deque([1]),
        }

    yield from each_changed(
        compile(f),
        make,
        items=[[2, 2], [1], (1, 2)],
        plain=[{"a": 2}, {"a": 1, "b": 1}, Overriding(a=1), collections.defaultdict(int, a=1)],
        ordered=[collections.OrderedDict(b=2, a=1), reordered(), {"a": 1, "b": 2}],
        by_class=[{int: 1, Box: 3}, {Box: 2, int: 1}],
        sub=[Overriding(a=0), {"a": 1}],
        members=[{2, 3}, {1, 5}, frozenset({1, 2})],
        proxy=[types.MappingProxyType({"b": 2, "a": 1})],
        queue=[collections.deque([2])],
    )


@story()
def membership(compile):
    def f(x, members, mapping, functions):
        n = (1 in members) + (5 in members) + ("a" in mapping) + ("b" in mapping)
        return x * (n + sum(function(1.5) for function in functions) + len(Base.__subclasses__()))

    yield from each_changed(
        compile(f),
        lambda: {"x": X, "members": {1, 2}, "mapping": {"a": 1}, "functions": {torch.sym_int}},
        functions=[{torch.sym_float}],
        members=[{1, 3}, {2, 3}, {1, 5}],
        mapping=[{"a": 2}, {"c": 1}, {"a": 1, "b": 1}],
    )


@story()
def iterators(compile):
    def f(x, over_tuple, over_range, counter):
        return x * (next(over_tuple) + next(over_range) + next(counter))

    def make():
        return {
            "x": X,
            "over_tuple": iter((1, 2)),
            "over_range": iter(range(3)),
            "counter": itertools.count(1),
        }

    yield from each_changed(
        compile(f),
        make,
        over_tuple=[iter((2, 2)), iter((1,)), iter([1, 2])],
        over_range=[iter(range(1, 3))],
        counter=[itertools.count(2)],
    )


def closure_over(value, default=1, keyword=1):
    def inner(a=default, *, b=keyword):
        return value + a + b

    return inner


class Base:
    def factor(self):
        return 2


class Derived(Base):
    def factor(self):
        return super().factor() + super().__getattribute__("n")


def derived(n):
    instance = Derived()
    instance.n = n
    return instance


@dataclasses.dataclass
class Record:
    n: int


@story()
def objects(compile):
    def f(x, box, function, child, reference, record):
        n = box.n + box.one() + hasattr(box, "absent") + function() + child.factor()
        return x * (n + reference().n + len(dataclasses.fields(record)) + SETTINGS["scale"])

    kept, other = Box(n=1), Box(n=2)
    compiled = compile(f)

    def make():
        usual = {"x": X, "box": Box(n=1), "function": closure_over(1), "child": derived(1)}
        return usual | {"reference": weakref.ref(kept), "record": Record(1)}

    yield from each_changed(
        compiled,
        make,
        box=[Box(n=2), Box(n=1, absent=1), Box(n=1, one=lambda: 2), Box(n=1, other=1)],
        function=[closure_over(2), closure_over(1, 2), closure_over(1, 1, 2), lambda: 3],
        child=[derived(2), Base()],
        reference=[weakref.ref(other), lambda: kept],
    )
    for change in ((Base, "factor", lambda self: 3), (SETTINGS, "scale", 3)):
        with torch.compiler.set_stance("eager_on_recompile"), changed(*change):
            yield compiled(**make())


def marked(tensor, axis):
    torch._dynamo.mark_dynamic(tensor, axis)
    return tensor


def inference(tensor):
    with torch.inference_mode():
        return tensor.clone()


@story()
def tensors(compile):
    def f(x, y, dynamic, array):
        return x + y + dynamic.sum() + torch.as_tensor(array).sum()

    def make():
        dynamic = marked(torch.ones(3, 3), 0)
        return {"x": X, "y": torch.ones(2, 4), "dynamic": dynamic, "array": np.ones(2, "f4")}

    y = torch.ones(2, 4)
    yield from each_changed(
        compile(f),
        make,
        y=[
            *(X, 1, y.double(), torch.ones(3, 4), torch.ones(4, 2).t(), torch.ones(3, 4)[1:]),
            *(y.clone().requires_grad_(), torch.nn.Parameter(y, False), inference(y)),
            *(y._neg_view(), marked(y.clone(), 0)),
        ],
        dynamic=[torch.ones(5, 3), torch.ones(1, 3), marked(torch.ones(3, 3), 1)],
        array=[np.ones(3, "f4"), np.ones(2, "f8")],
    )


@story()
def unusual_tensors(compile):
    def f(conjugated, meta, empty, scalar):
        return conjugated * scalar, torch.tensor(len(meta + 1) + len(empty))

    z = torch.ones(2, dtype=torch.complex64)
    usual = {"conjugated": z.conj(), "meta": X.to("meta"), "empty": X[:0], "scalar": X[1]}
    yield from each_changed(
        compile(f), usual.copy, conjugated=[z], meta=[X], empty=[X[:1]], scalar=[X[1:2]]
    )


def aliases(compile):
    def f(x, same, other):
        return x + same * other

    usual = {"x": X, "same": X, "other": X + 1}
    yield from each_changed(compile(f), usual.copy, same=[X + 0], other=[X])


STORIES["aliases"] = (aliases, {})
STORIES["aliases_in_the_tree"] = (aliases, {"use_lamba_guard_for_object_aliasing": False})


def shapes(compile):
    def f(x, n):
        return x.flatten() * n if x.shape[0] % 2 == 0 and n * n > x.shape[1] else -x

    def view(rows, columns, start=1):
        return marked(marked(torch.ones(rows + start, columns)[start:], 0), 1)

    with torch._dynamo.config.patch(assume_static_by_default=False):
        yield from each_changed(
            compile(f),
            lambda: {"x": view(4, 3), "n": 5},
            x=[view(6, 7), view(5, 3), view(4, 30), view(4, 3, 0), view(3, 4).t()],
            n=[4, 1, 1024, 5.0],
        )


STORIES["shapes"] = (shapes, {})
STORIES["shapes_in_cpp"] = (shapes, {"enable_cpp_symbolic_shape_guards": True})


@story()
def overlap(compile):
    def f(a, b, c):
        a.add_(1)
        b.add_(1)
        return a + b + c

    def make(second=2):
        base = torch.zeros(16)
        return {"a": base[:4], "b": base[second : second + 4], "c": base[10:14]}

    compiled = torch.compile(f, backend="aot_eager", dynamic=True)
    for second in (2, 2, 5, 2):
        yield compiled(**make(second))


@story()
def global_state(compile):
    compiled = compile(lambda x: x + torch.ones(4))
    yield compiled(X)
    yield compiled(X)
    inlined = [torch.fx.symbolic_trace(lambda t: t + 0) for _ in range(2)]
    autograd = torch._C.DispatchKeySet(torch._C.DispatchKey.AutogradFunctionality)
    states = (
        *(torch.no_grad, torch.inference_mode, torch.overrides.BaseTorchFunctionMode),
        torch._C.DisableTorchFunctionSubclass,
        lambda: torch.autocast("cpu"),
        lambda: torch.device("cpu"),
        lambda: torch._C._ExcludeDispatchKeyGuard(autograd),
        lambda: torch.autograd.graph.saved_tensors_hooks(lambda t: t, lambda t: t),
        lambda: torch.autograd.graph.saved_tensors_hooks(*inlined),
    )
    with torch.compiler.set_stance("eager_on_recompile"):
        for state in states:
            with state():
                yield compiled(X)


@story()
def transforms(compile):
    def f(x):
        with forward_ad.dual_level():
            tangent = forward_ad.unpack_dual(forward_ad.make_dual(x, x) * 2).tangent
        return tangent + torch.func.vmap(torch.sin)(x)

    compiled = compile(f)
    yield compiled(X)
    yield compiled(X)


@story()
def pytrees(compile):
    def f(x, keys):
        n = keys.has(torch._C.DispatchKey.CPU)
        return torch.utils._pytree.tree_map(lambda t: t * n, [x])[0]

    keys = [torch._C._dispatch_keys(tensor) for tensor in (X, X.to("meta"))]
    compiled = compile(f)
    yield from each_changed(compiled, lambda: {"x": X, "keys": keys[0]}, keys=keys[1:])
    torch.utils._pytree.register_pytree_node(type("Node", (), {}), list, list)
    yield compiled(X, keys[0])


@story()
def optimizer(compile):
    weight = torch.nn.Parameter(X.clone())
    bias = torch.nn.Parameter(X.clone())
    adam = torch.optim.Adam([weight, bias])
    step = compile(adam.step)
    for gradients in ((X, X), (X + 1, X), (None, X), (None, X), (X, None), (X, X)):
        weight.grad, bias.grad = gradients
        step()
        yield (weight + bias).detach()


class Handle(OpaqueBase):
    def __init__(self, n):
        self.n = n


register_opaque_type(Handle, typ="reference", guard_fn=lambda handle: [handle.n])


@story()
def opaque_objects(compile):
    compiled = compile(lambda x, handle: x * isinstance(handle, Handle))
    yield from each_changed(compiled, lambda: {"x": X, "handle": Handle(1)}, handle=[Handle(2), 1])


def guard_n(context):
    source = GenericAttrSource(LocalSource("box"), "n")
    install_guard(source.make_guard(GuardBuilder.CONSTANT_MATCH))


@story()
def generic_attributes(compile):
    """Dynamo makes this guard only for modules that it does not inline, so it is asked for."""

    def f(x, box):
        comptime(guard_n)
        return x + 1

    yield from each_changed(compile(f), lambda: {"x": X, "box": Box(n=1)}, box=[Box(n=2), Box()])


ALIASES = {}


def config_classes():
    class Mixin:
        def __getattribute__(self, name):
            if super().__getattribute__("__dict__").get("frozen") is not None and name == "layers":
                return 7
            return super().__getattribute__(name)

    class Config(Mixin):
        aliases = {"depth": "layers"}  # noqa: RUF012
        default = 1

        def __getattribute__(self, name):
            if name != "aliases" and name in super().__getattribute__("aliases"):
                name = super().__getattribute__("aliases")[name]
            return super().__getattribute__(name)

        @property
        def doubled(self):
            return self.layers

    return Mixin, Config


class Indirect:
    """Its lookups depend on a global, and go on if that cannot be read."""

    n, other = 1, 2

    def __getattribute__(self, name):
        try:
            name = ALIASES.get(name, name)
        except NameError:
            name = str(name)
        return super().__getattribute__(name)


@story()
def custom_lookups(compile):
    def f(x, config, indirect):
        n = config.depth + config.default + config.doubled + hasattr(config, "absent")
        return x * (n + indirect.n + hasattr(indirect, "absent"))

    compiled, (mixin, kind) = compile(f), config_classes()
    config, indirect = kind(), Indirect()
    config.layers, config.width = 2, 3
    own = object.__getattribute__(config, "__dict__")
    changes = (
        *((own, name, 5) for name in ("layers", "width", "default", "absent", "frozen")),
        (kind.aliases, "layers", "width"),
        (kind.aliases, "absent", "width"),
        (ALIASES, "absent", "other"),
        (kind, "default", 2),
        (kind, "doubled", 5),
        (kind, "__getattr__", lambda self, name: 1),
        (mixin, "absent", 1),
        (mixin, "layers", property(lambda self: 9)),
        (mixin, "__getattribute__", lambda self, name: {} if name == "aliases" else 4),
    )
    yield compiled(X, config, indirect)
    with torch.compiler.set_stance("eager_on_recompile"):
        for change in changes:
            yield from (compiled(X, config, indirect) for _ in range(3))
            with changed(*change):
                yield compiled(X, config, indirect)
