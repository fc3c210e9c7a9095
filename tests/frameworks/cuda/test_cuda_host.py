"""`accelerate("torch")` with Inductor on a GPU, with CUDA graphs and without."""

import pytest
import torch
import transformers

import guardgen

pytestmark = [
    pytest.mark.filterwarnings("ignore", "error::guardgen.NotAcceleratedWarning"),
    pytest.mark.parametrize("mode", [None, "reduce-overhead"]),
]


@pytest.fixture(params=[False, True], ids=["plain", "audited"])
def host(request):
    torch._dynamo.reset()
    with guardgen.accelerate("torch", audit=request.param) as host:
        yield host
    torch._dynamo.reset()


def assert_helped(host):
    report = host.report()
    assert report.calls and (report.kept, report.fallbacks) == (0, 0), report


def test_devices_dtypes_and_odd_addresses(host, mode):
    def wave(x):
        return x.sin() + 1

    compiled, buffer = torch.compile(wave, mode=mode), torch.randn(65, device="cuda")
    for _ in range(4):
        for x in (buffer[:64], buffer[1:], buffer[:64].half(), buffer[:64].cpu()):
            torch.testing.assert_close(compiled(x), wave(x))
        buffer.normal_()
        host.wait()
    assert_helped(host)


def test_a_language_model(host, mode):
    sizes = {"hidden_size": 64, "intermediate_size": 128, "num_attention_heads": 2}
    config = transformers.LlamaConfig(vocab_size=99, num_hidden_layers=2, use_cache=False, **sizes)
    model = transformers.LlamaForCausalLM(config).cuda().eval()
    compiled = torch.compile(model, mode=mode)
    with torch.no_grad():
        for step in range(8):
            if step == 5:
                model.lm_head.weight.mul_(2)
                model.model.norm.variance_epsilon = 0.5
            words = torch.randint(99, (1, 8), device="cuda")
            torch.testing.assert_close(compiled(words).logits, model(words).logits)
            host.wait()
    assert host.report().replaced == 2 and host.report().calls >= 6


def test_training_under_autocast(host, mode):
    model = torch.nn.Sequential(torch.nn.Linear(16, 16), torch.nn.Tanh()).cuda()
    compiled = torch.compile(model, mode=mode)
    for is_cast in [False] * 4 + [True] * 4 + [False]:
        x, gradients = torch.randn(4, 16, device="cuda"), []
        for run in (compiled, model):
            with torch.autocast("cuda", enabled=is_cast):
                loss = run(x).float().sum()
            gradients.append(torch.autograd.grad(loss, model[0].weight)[0].clone())
        torch.testing.assert_close(*gradients, rtol=1e-2, atol=1e-2)
        host.wait()
    assert_helped(host)
