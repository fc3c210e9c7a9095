import pytest
import torch
from specialising import baking, compiles, ignore, specialised

import guardgen
from guardgen.jit import UnguardableError

SCALE = 2


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.BatchNorm1d(2))

    def forward(self, x):
        return self.layers(x) * SCALE


def run(model, x):
    return model(x)


def test_a_hook_added_after_compiling_misses(primed):
    model, x = torch.nn.Linear(2, 2), torch.ones(2)
    kernel = primed(run, model, x, compiler=baking)
    assert not any(compiles(kernel, model, x) for _ in range(5))
    model.register_forward_hook(lambda module, args, output: "hooked")
    assert kernel(model, x) == "hooked"


def test_one_parameter_passed_twice_misses():
    a, b = (torch.nn.Parameter(torch.ones(2)) for _ in "ab")
    kernel = specialised(lambda x, y: x is y, baking)
    assert [kernel(a, b), kernel(a, a), kernel(b, a)] == [False, True, False]


@pytest.mark.parametrize(
    "change",
    [
        lambda model: model.layers[1].eval(),
        lambda model: model.layers[0].weight.requires_grad_(False),
        lambda model: setattr(model.layers[0], "bias", torch.nn.Parameter(torch.ones(2))),
        lambda model: setattr(model.layers[0], "bias", None),
        lambda model: setattr(model.layers[1], "eps", 0.5),
        lambda model: model.layers.append(torch.nn.ReLU()),
        lambda model: model.layers[0].register_forward_pre_hook(lambda module, args: None),
        lambda model: model.layers[0].register_full_backward_hook(lambda *args: None),
    ],
)
def test_a_change_to_a_module_misses(change):
    model, x = Net(), torch.ones(3, 2)
    kernel = specialised(lambda model, x: model)
    assert [compiles(kernel, model, x), compiles(kernel, model, x)] == [True, False]
    change(model)
    assert [compiles(kernel, model, x), compiles(kernel, model, x)] == [True, False]


def test_training_steps_hit_and_the_environment_is_seen(monkeypatch):
    model, kernel = Net(), specialised(run)
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    for _ in range(3):
        kernel(model, torch.rand(3, 2)).sum().backward()
        optimizer.step()
    assert kernel.cache.compiles == 1
    x = torch.rand(3, 2)
    with torch.no_grad():
        assert compiles(kernel, model, x)
    with torch.nn.modules.module.register_module_forward_hook(lambda *args: None):
        assert compiles(kernel, model, x)
    monkeypatch.setitem(globals(), "SCALE", 3)  # only torch calls `forward`
    assert compiles(kernel, model, x)


def test_tensors_are_guarded_by_metadata():
    kernel = specialised(ignore)
    values = [
        *(torch.ones(2, 2), torch.ones(2, 2).T, torch.ones(2, 3), torch.ones(2, 2).half()),
        *(torch.ones(2, 2, requires_grad=True), torch.ones(2, 2, device="meta")),
        *(torch.nn.Parameter(torch.ones(2, 2)), torch.float32, torch.float16),
        *(torch.device("cpu"), torch.device("meta"), torch.Size([1]), torch.Size([2]), (1,)),
    ]
    assert all(compiles(kernel, value) for value in values)
    assert not any(compiles(kernel, value) for value in [*values, torch.zeros(2, 2)])


def test_a_constant_tensor_is_guarded_by_its_elements():
    kernel, weight = specialised(ignore, constant="value"), torch.ones(2, dtype=torch.bfloat16)
    assert [compiles(kernel, weight), compiles(kernel, weight.clone())] == [True, False]
    weight[0] = 2
    assert compiles(kernel, weight)


def test_tensors_merge_into_dynamic_shapes():
    told = []
    kernel = specialised(ignore, dynamic=lambda fn, shapes, x: told.append(shapes[x]) or fn)
    assert [compiles(kernel, torch.ones(n, 4)) for n in (2, 3, 4)] == [True, True, False]
    assert told == [("n0", 4)]


def test_torch_functions_can_be_followed():
    def fn(x):
        return torch.nn.functional.gelu(torch.relu(torch.ops.aten.add(x, x))).to(torch.float16)

    kernel = specialised(fn)
    assert [compiles(kernel, torch.ones(2)) for _ in range(3)][2] is False


def test_a_sparse_tensor_is_refused():
    with pytest.raises(UnguardableError, match=r"`value`, of type torch\.Tensor: it is sparse"):
        specialised(ignore)(torch.ones(2).to_sparse())


def test_each_of_a_thousand_layers_is_guarded():
    model = torch.nn.Sequential(*(torch.nn.Linear(1, 1) for _ in range(1200)))
    spec, _ = guardgen.capture(lambda model: model(), model)
    sources = {guard.source.text for guard in spec.frames[0].root.guards}
    assert sum(source.endswith("['in_features']") for source in sources) == 1200
