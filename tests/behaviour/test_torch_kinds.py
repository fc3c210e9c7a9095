"""Every kind of tensor that the installed torch can make, with elements and without."""

import warnings

import pytest
import readers
import torch
from tables import guards_fixture
from torch._subclasses import fake_tensor, functional_tensor

build, z = readers.build, torch.zeros


class Dispatching(torch.Tensor):
    @classmethod
    def __torch_dispatch__(cls, *args, **kwargs):
        raise SystemExit


def relabelled(tensor):
    tensor = torch.Tensor._make_subclass(Dispatching, tensor)
    tensor.__class__ = torch.Tensor
    return tensor


def inside(transform):
    """What a transform gives its function, to be judged while that runs."""
    return lambda x, judge: transform(lambda y: judge(y) or y.sum(), x)


def made(make):
    return lambda x, judge: judge(make(x))


def natively_fake(x):
    with fake_tensor.CppFakeTensorMode():
        return torch.empty(x.shape, device=x.device)


def functional(x, judge):
    with functional_tensor.FunctionalTensorMode():
        judge(functional_tensor.FunctionalTensor.to_functional(x))


def inference(x):
    with torch.inference_mode():
        return x.clone()


REAL, STAND_IN, ODD = "real", "stand-in", "odd"
KINDS = {
    "plain": (REAL, made(lambda x: x)),
    "parameter": (REAL, made(torch.nn.Parameter)),
    "inference": (REAL, made(inference)),
    "lazy clone": (REAL, made(torch._lazy_clone)),
    "fake": (STAND_IN, made(lambda x: fake_tensor.FakeTensorMode().from_tensor(x))),
    "functional wrapper": (STAND_IN, made(torch._to_functional_tensor)),
    "functional subclass": (STAND_IN, functional),
    "functionalize": (STAND_IN, inside(lambda f, x: torch.func.functionalize(f)(x))),
    "vmap": (STAND_IN, inside(lambda f, x: torch.vmap(f)(x.expand(3, *x.shape)))),
    "grad": (STAND_IN, inside(lambda f, x: torch.func.grad(f)(x))),
    "jvp": (STAND_IN, inside(lambda f, x: torch.func.jvp(f, (x,), (x,)))),
    "negated": (ODD, made(torch._neg_view)),
    "negated stand-in": (ODD, made(lambda x: torch._to_functional_tensor(torch._neg_view(x)))),
    "conjugated": (ODD, made(lambda x: x.to(torch.complex64).conj())),
    "wrapper": (ODD, made(lambda x: torch.Tensor._make_wrapper_subclass(Dispatching, x.shape))),
    "relabelled": (ODD, made(relabelled)),
}
ON_THE_CPU = {
    "quantized": (REAL, made(lambda x: torch.quantize_per_tensor(x, 1.0, 0, torch.qint8))),
    "sparse": (ODD, made(torch.Tensor.to_sparse)),
    "csr": (ODD, made(torch.Tensor.to_sparse_csr)),
    "nested": (ODD, made(lambda x: torch.nested.nested_tensor([x, x]))),
    "jagged": (ODD, made(lambda x: torch.nested.nested_tensor([x, x], layout=torch.jagged))),
    "fake sparse": (ODD, made(lambda x: fake_tensor.FakeTensorMode().from_tensor(x.to_sparse()))),
}
if hasattr(fake_tensor, "CppFakeTensorMode"):
    KINDS["natively fake"] = (STAND_IN, made(natively_fake))
if torch.backends.mkldnn.is_available():
    ON_THE_CPU["mkldnn"] = (ODD, made(torch.Tensor.to_mkldnn))

SPEC = """
frames:
  plain:
    signature: (x)
    entries:
      - guards: {x: {torch: {device: meta}}}
      - guards: {x: {torch: {}}}
  any_class:
    signature: (x)
    entries:
      - guards: {x: {isinstance: object, torch: {device: meta}}}
      - guards: {x: {isinstance: object, torch: {}}}
  traced:
    signature: (x)
    entries:
      - guards: {x: {torch: {traced: true, device: meta}}}
      - guards: {x: {torch: {traced: true, device: cpu, shape: [_, 3], aligned: 4}}}
  traced_class:
    signature: (x)
    entries:
      - guards: {x: {isinstance: object, torch: {traced: true, device: meta}}}
      - guards: {x: {isinstance: object, torch: {traced: true, strides: [3, 1]}}}
"""
guards = guards_fixture(SPEC)
CASES = [(name, "cpu") for name in KINDS | ON_THE_CPU]
CASES += [(name, "meta") for name in KINDS if name != "lazy clone"]


def assert_judged(guards, name, device, rows):
    kind, run = (KINDS | ON_THE_CPU)[name]
    frames, answers = (guards.plain, guards.any_class, guards.traced, guards.traced_class), []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # several kinds are in beta
        run(z(rows, 3, device=device), lambda x: answers.extend(frame(x) for frame in frames))
    entry = ["meta", "cpu"].index(device)
    real, traced = (entry if kind in kinds else None for kinds in ([REAL], [REAL, STAND_IN]))
    assert answers == [real, real, traced, traced], (name, device, rows)


@pytest.mark.parametrize(("name", "device"), CASES)
def test_kind(guards, name, device):
    for rows in (2, 0):
        assert_judged(guards, name, device, rows)


def test_the_portable_reader_needs_none_of_its_shortcuts():
    guards = readers.portable(SPEC, prelude="#define GG_TORCH_NO_SHORTCUTS\n")
    for case in CASES:
        assert_judged(guards, *case, 2)
