"""The `torch` check, and tensors as operands."""

import warnings

import numpy as np
import pytest
import readers
import torch
from tables import guards_fixture, table_test
from torch._subclasses import FakeTensorMode

build, z = readers.build, torch.zeros


class Lying(torch.Tensor):
    """No guard may believe it, or run it."""

    shape, dtype, requires_grad = (9,), torch.int8, False

    def stride(self):
        raise SystemExit

    @classmethod
    def __torch_function__(cls, *args, **kwargs):
        raise SystemExit


class Wrapper(torch.Tensor):
    @classmethod
    def __torch_dispatch__(cls, *args, **kwargs):
        raise SystemExit


class Impostor:
    __class__ = torch.Tensor


def freed(start=0):
    tensor = z(4)[start:]
    tensor.untyped_storage().resize_(0)
    return tensor


def meta(*shape):
    return z(shape, device="meta")


with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # several of these kinds are in beta
    COMPLEX = z(2, dtype=torch.complex64)
    WITHOUT_PLAIN_DATA = [
        *(z(2, 2).to_sparse(), z(2, 2).to_sparse_csr(), COMPLEX.conj(), COMPLEX.conj().imag),
        torch.nested.nested_tensor([z(1), z(2)]),
        torch.nested.nested_tensor([z(1), z(2)], layout=torch.jagged),
        *(freed(), freed(1), torch._efficientzerotensor(2), meta(2), meta(0), meta(4)[1:]),
        FakeTensorMode().from_tensor(z(2)),
        torch.Tensor._make_wrapper_subclass(Wrapper, (2,)),
        *([z(2, 2).to_mkldnn()] if torch.backends.mkldnn.is_available() else []),
    ]
with torch.inference_mode():
    INFERENCE = z(2, 3)
    LYING_INFERENCE = z(2, 3).as_subclass(Lying)
PARAMETER = torch.nn.Parameter(z(2, 3))
NAMES = ["bool", "uint8", "int8", "int16", "int32", "int64", "uint16", "uint32", "uint64"]
NAMES += ["float16", "bfloat16", "float32", "float64", "complex64", "complex128"]
NAMES += ["float8_e4m3fn", "float8_e5m2", "float8_e4m3fnuz"]
TYPED = {name: torch.empty(1, dtype=getattr(torch, name)) for name in NAMES}

test_fields = table_test(
    [
        *(
            (f"torch: {{dtype: {name}}}", [tensor], [t for t in TYPED.values() if t is not tensor])
            for name, tensor in TYPED.items()
        ),
        ("torch: {dtype: [float16, bfloat16]}", [TYPED["float16"], TYPED["bfloat16"]], [z(1)]),
        (
            "torch: {}",
            [z(()), z(0), z(4)[4:], PARAMETER, INFERENCE, COMPLEX.conj().resolve_conj()],
            [None, np.zeros(1), z(1).as_subclass(Lying), Impostor(), torch.Tensor],
        ),
        ("torch: {shape: [...]}", [], WITHOUT_PLAIN_DATA),
        ("torch: {shape: []}", [z(())], [z(1)]),
        ("torch: {shape: [n, ..., n]}", [z(2, 2), z(2, 1, 1, 1, 1, 1, 2)], [z(2), z(2, 3)]),
        ("torch: {shape: [4294967297]}", [z(1).expand(2**32 + 1)], [z(1)]),
        ("torch: {shape: [_, n], strides: [n, 1]}", [z(2, 3), PARAMETER], [z(3, 2).T, z(3)]),
        ("torch: {strides: [..., 0]}", [z(1).expand(3)], [z(3), z(())]),
        ("torch: {contiguous: true}", [z(2, 3), z(1, 3).T, z(0, 3).T], [z(2, 3).T, z(4)[::2]]),
        (
            "torch: {contiguous: false}",
            [z(2, 3).T, z(2, 3, 4, 5).to(memory_format=torch.channels_last)],
            [z(2, 3), None],
        ),
        (
            "torch: {channels_last: true}",
            [z(2, 4, 5, 3).permute(0, 3, 1, 2), z(2, 4, 5, 6, 3).movedim(-1, 1), z(2, 1, 3, 3)],
            [z(2, 3, 4, 5), z(2, 4, 3).mT, z(2, 4, 5, 6).permute(0, 3, 1, 2)[:, :3], z(())],
        ),
        ("torch: {channels_last: false}", [z(2, 3, 4, 5), z(1)], [z(2, 3, 1, 1), None]),
        (
            "torch: {fortran: true}",
            [z(2, 3).T, z(3), z(()), z(0, 3), z(1, 3)],
            [z(2, 3), z(4)[::2]],
        ),
        ("torch: {requires_grad: true}", [PARAMETER, PARAMETER * 2, PARAMETER[0]], [z(1)]),
        ("torch: {requires_grad: false}", [PARAMETER.detach(), INFERENCE], [PARAMETER]),
        ("torch: {device: cpu}", [z(1)], [meta(1)]),
        ("torch: {device: cuda}", [], [z(1), meta(1)]),
        ("torch: {device: 'cuda:0'}", [], [z(1), meta(1)]),
        ("torch: {device: meta}", [meta(2), meta(0), meta(4)[1:]], [z(1), freed()]),
        ("torch: {shape: [2], device: meta}", [meta(2)], [meta(3)]),
        ("torch: {aligned: 16}", [z(8), z(8)[4:]], [z(8)[1:], z(8)[2:]]),
        (
            "{isinstance: torch.Tensor, torch: {dtype: float32, shape: [2, 3], strides: [3, 1]}}",
            [z(2, 3), PARAMETER, z(2, 3).as_subclass(Lying), LYING_INFERENCE],
            [z(9, dtype=torch.int8).as_subclass(Lying), Impostor()],
        ),
        (
            """
            type: Lying
            torch: {requires_grad: true, device: cpu, contiguous: true, aligned: 4}
            """,
            [PARAMETER.as_subclass(Lying)],
            [PARAMETER, z(1).as_subclass(Lying)],
        ),
        (
            "{isinstance: object, torch: {}}",
            [z(1).as_subclass(Lying)],
            [*WITHOUT_PLAIN_DATA, freed().as_subclass(Lying), None, Impostor()],
        ),
        (
            "{type: Lying, torch: {dtype: [float8_e4m3fnuz, int8], fortran: true}}",
            [TYPED["float8_e4m3fnuz"].as_subclass(Lying)],
            [z(1).as_subclass(Lying)],
        ),
        ("{isinstance: object, torch: {device: xla}}", [], [z(1), z(1).as_subclass(Lying)]),
        ("{type: torch.nn.Parameter, torch: {}}", [PARAMETER], [z(1)]),
        ("array: {dtype: float32, shape: [2, 3]}", [z(2, 3), meta(2, 3)], [z(2, 3).double()]),
        ("equals: !py torch.Size([2])", [z(2).shape], [(2,), z(3).shape]),
        ("equals: !py torch.device('cpu')", [z(1).device], ["cpu", meta(1).device]),
    ],
    "imports: [torch]",
    Lying=Lying,
)

guards = guards_fixture(
    """
    frames:
      f:
        signature: (x)
        guards:
          x: {torch: {dtype: float32, shape: [2, 2], strides: [2, 1], requires_grad: false}}
      tracked:
        signature: (x)
        guards:
          x: {isinstance: object, torch: {requires_grad: true}}
      aligned:
        signature: (x)
        guards:
          x: {torch: {aligned: 16}}
    """
)


@pytest.mark.parametrize(
    "change",
    [
        "x.t_()",
        "x.unsqueeze_(0)",
        "x.resize_(4)",
        "x.requires_grad_()",
        "x.data = x.double()",
        "x.untyped_storage().resize_(0)",
        "x.__class__ = Lying",
        "torch.utils.swap_tensors(x, torch.zeros(3))",
    ],
)
def test_change_in_place(guards, change):
    x = z(2, 2)
    assert {guards.f(x) for _ in range(50)} == {0}
    exec(change, {"x": x, "Lying": Lying, "torch": torch})
    assert guards.f(x) is None


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_grad_mode_does_not_hide_requires_grad(guards, mode):
    values = [PARAMETER, PARAMETER.as_subclass(Lying), LYING_INFERENCE]
    with mode():
        assert [guards.tracked(x) for x in values] == [0, 0, None]


def test_tensor_inside_a_functional_transform_is_a_miss(guards):
    answers = []
    torch.vmap(lambda x: answers.append(guards.f(x)) or x)(z(3, 2, 2))
    torch.func.grad(lambda x: answers.append(guards.tracked(x)) or x.sum())(z(2, 2))
    assert answers == [None, None]


@pytest.mark.skipif(torch.__version__ < "2.10", reason="torch's C interface has no such read")
def test_copy_on_write_stays_lazy(guards):
    x = torch._lazy_clone(z(8))
    assert guards.aligned(x) == 0
    assert torch._C._is_cow_tensor(x)


@pytest.mark.parametrize("operand", [z(1), [PARAMETER]], ids=["tensor", "inside a list"])
def test_tensor_is_refused_as_data(build, operand):
    text = "externs: [t]\nframes: {f: {signature: (x), guards: {x: {equals: !py t }}}}"
    with pytest.raises(TypeError, match="tensor cannot be compared by value"):
        build(text, t=operand)
