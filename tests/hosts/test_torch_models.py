"""Whole models, changed between calls, against stock guards."""

import contextlib
import copy

import pytest
import torch
from torch_hosting import Backend, all_replaced, audited, fresh_dynamo, ignoring_torchs_warnings  # noqa: F401
from torch_stories import changed

from benchmarks.families import TUNED


@contextlib.contextmanager
def meanwhile(do, undo):
    do()
    yield
    undo()


def changes_to(model):
    """Harmless ones and others, to the last layer with weights and to the model around it."""
    name, layer = [pair for pair in model.named_modules() if "weight" in pair[1]._parameters][-2]
    owner, _, key = name.rpartition(".")
    weight, data, forward = layer.weight, layer.weight.data, type(layer).forward

    class Doubling(type(layer)):
        def forward(self, x):
            return super().forward(x) * 2

    yield meanwhile(layer.train, layer.eval)
    yield meanwhile(lambda: weight.requires_grad_(False), weight.requires_grad_)
    yield meanwhile(lambda: data.mul_(2), lambda: data.div_(2))
    yield changed(weight, "data", torch.stack([data, data], -1)[..., 0])
    yield changed(layer._parameters, "weight", torch.nn.Parameter(data + 1))
    yield changed(vars(layer), "note", 1)
    yield changed(vars(layer), "forward", lambda x: type(layer).forward(layer, x) * 2)
    yield meanwhile(
        lambda: setattr(layer, "__class__", Doubling),
        lambda: setattr(layer, "__class__", Doubling.__base__),
    )
    yield changed(type(layer), "forward", lambda self, x: forward(self, x) + 1)
    yield changed(model.get_submodule(owner)._modules, key, torch.nn.Sequential(layer))
    yield changed(model.config, "output_hidden_states", True)
    yield changed(model.config, "comment", "harmless")


@pytest.mark.parametrize("name", TUNED)
def test_a_changed_model_hits_just_where_it_does_with_stock_guards(name):
    model, sample = TUNED[name].make().eval(), TUNED[name].sample
    state = copy.deepcopy(model.state_dict())
    compiled = torch.compile(model, backend=(backend := Backend()))

    def call():
        """Whether the graph ran, and the result."""
        torch.manual_seed(0)
        before = len(backend.runs)
        output = compiled(**sample())[0]
        return len(backend.runs) > before, output

    def story():
        model.load_state_dict(state)  # training moves a batch norm's statistics
        with torch.compiler.set_stance("eager_on_recompile"):
            for change in changes_to(model):
                yield from (call() for _ in range(2))
                with change:
                    yield call()

    with torch.no_grad():
        with audited() as host:
            call()
            all_replaced(host)
            assert all(call()[0] for _ in range(4)) and host.report().fallbacks == 0
            ours = list(story())
        torch.testing.assert_close(ours, list(story()))
    assert {is_hit for is_hit, _ in ours[2::3]} == {True, False}


@ignoring_torchs_warnings
def test_a_training_step_with_adam():
    def train(compile, settle):
        torch.manual_seed(0)
        model = torch.nn.Sequential(torch.nn.Linear(4, 8), torch.nn.GELU(), torch.nn.Linear(8, 1))
        adam = torch.optim.Adam(model.parameters())

        @compile
        def step(x):
            adam.zero_grad()
            model(x).square().mean().backward()
            adam.step()

        for number in range(8):
            adam.param_groups[0]["lr"] = 0.1 if number < 6 else 0.01
            step(torch.randn(3, 4))
            settle()
        return [*model.parameters()]

    def compiled_by(backend):
        torch._dynamo.reset()
        return torch.compile(backend=backend)

    expected = train(compiled_by(stock := Backend()), list)
    torch._dynamo.reset()
    with audited() as host:
        weights = train(compiled_by(ours := Backend()), host.wait)
    all_replaced(host)
    assert ours.runs == stock.runs
    torch.testing.assert_close(weights, expected)
