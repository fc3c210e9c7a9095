"""Guards with `traced: true` inside torch.export and torch.compile."""

import functools
import sys
import types
import warnings

import pytest
import readers
import torch
import ways
from torch.export import Dim

import guardgen

z = torch.zeros
SPEC = """
imports: torch
frames:
  pick:
    signature: (q, k, scale=1)
    guards:
      q: {torch: {traced: true, dtype: [float32, float64], shape: [batch, width]}}
      k: {torch: {traced: true, dtype: q.dtype, device: q.device, shape: [batch, _]}}
      scale: {type: int}
    where: q.stride(-1) == 1 and q.device == k.device
    entries:
      - for: {size: [2, 4, 8, 16]}
        name: of_$size
        guards:
          q: {torch: {traced: true, shape: [_, $size], contiguous: true, requires_grad: false}}
      - name: other
        where: width % 3 == 0
  key:
    signature: (q)
    raises: ValueError
    guards:
      q: {isinstance: torch.Tensor, torch: {traced: true, channels_last: false, device: cpu}}
    returns: (q.dtype, q.shape[-1] // 2, q.shape[-1] > 8)
  eager:
    signature: (q)
    entries:
      - guards: {q: {torch: {aligned: 8}}}
      - guards: {q: {isinstance: torch.Tensor, torch: {contiguous: true}}}
  aligned:
    signature: (q)
    guards: {q: {torch: {traced: true, aligned: 8}}}
"""


@pytest.fixture(scope="module", params=["python_module", "c", "c_portable"])
def guards(request):
    """The twins of guards that are built in process are those of the Python back end."""
    is_portable = request.param == "c_portable"
    return (readers.portable if is_portable else functools.partial(ways.build, request.param))(SPEC)


@pytest.fixture(autouse=True)
def quiet_and_fresh():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # torch warns of its own code
        torch._dynamo.reset()
        yield


@pytest.fixture
def generated(guards, monkeypatch):
    if isinstance(guards, types.ModuleType):  # Dynamo imports it by its name
        monkeypatch.setitem(sys.modules, "guards", guards)
    return guards


def scaled_by(guard):
    """The guard's answer is built into the graph."""

    class Scaled(torch.nn.Module):
        def forward(self, q, k):
            entry = guard(q, k)
            return q * 0 + (-1 if entry is None else entry)

    return Scaled()


CALLS = [(z(5, 4), z(5, 1), 1), (z(5, 9), z(5, 1), 4), (z(5, 4), z(5, 1).double(), -1)]


@pytest.mark.parametrize("dynamic", [False, True])
def test_compile(generated, dynamic):
    model = scaled_by(generated.pick)
    compiled = torch.compile(model, fullgraph=True, backend="eager", dynamic=dynamic)
    for q, k, entry in [*CALLS, (z(6, 4), z(5, 1), -1), (z(4, 5).T, z(5, 1), -1)]:
        assert compiled(q, k)[0, 0] == model(q, k)[0, 0] == entry


@pytest.mark.parametrize("strict", [False, True])
def test_export_keeps_a_size_dynamic(generated, strict):
    batch = Dim("batch")
    shapes = ({0: batch}, {0: batch})
    for q, k, entry in CALLS[::2]:
        model = scaled_by(generated.pick)
        program = torch.export.export(model, (q, k), dynamic_shapes=shapes, strict=strict)
        assert program.module()(z(7, 4), z(7, 1, dtype=k.dtype))[0, 0] == entry


def test_dispatchers(generated):
    made = []
    names = generated.ENTRIES["pick"]
    by_name = generated.dispatch("pick", {n: lambda q, k, n=n: q + len(n) for n in names})
    by_key = generated.dispatch("key", make=lambda key: made.append(key) or torch.exp)

    def both(q):
        return by_key(by_name(q, q))

    expected = torch.full((3, 16), 5.0).exp()
    compiled = torch.compile(both, fullgraph=True, backend="eager", dynamic=True)
    assert torch.equal(compiled(z(3, 16)), expected)
    assert torch.equal(both(z(3, 16)), expected)
    assert torch.equal(torch.vmap(both)(z(1, 3, 16))[0], expected)
    assert torch.equal(compiled(z(3, 6)), expected[:, :6])
    assert made == [(torch.float32, 8, True), (torch.float32, 3, False)]


class Subclass(torch.Tensor):
    pass


@pytest.mark.parametrize("frame", ["eager", "aligned"])
def test_what_cannot_be_traced_still_gets_the_right_answer(generated, frame):
    guard = getattr(generated, frame)
    compiled = torch.compile(lambda q: (q + 1, guard(q)), backend="eager")
    for q in (z(2), z(3)[1:], z(0), z(2).as_subclass(Subclass), torch._neg_view(z(2))):
        assert compiled(q)[1] == guard(q)


def test_a_stand_in_that_misses_says_why(guards):
    with torch._subclasses.FakeTensorMode(), pytest.raises(ValueError, match="channels_last=True"):
        guards.key(z(2, 3, 1, 1))


@pytest.mark.parametrize("backend", ["python", "c"])
def test_explain(backend):
    guards = guardgen.compile(guardgen.loads(SPEC), backend=backend)
    with torch._subclasses.FakeTensorMode():
        assert "got 3" in str(guardgen.explain(guards.pick, z(2, 4), z(3, 1)))
        assert "`traced: true`" in str(guardgen.explain(guards.eager, z(1)))
