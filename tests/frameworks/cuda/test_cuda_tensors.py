"""`torch` checks, and `specialize`, on tensors that are on a GPU."""

import torch
from readers import build  # noqa: F401
from tables import table_test

import guardgen

X = torch.zeros(4, 8, device="cuda")
HOST = torch.zeros(4, 8)


def freed():
    tensor = X.clone()
    tensor.untyped_storage().resize_(0)
    return tensor


test_fields = table_test(
    [
        ("torch: {device: cuda}", [X, X[:0], X.half()], [HOST, HOST.pin_memory(), freed()]),
        ("torch: {device: 'cuda:0'}", [X], [HOST]),
        ("torch: {device: 'cuda:1'}", [], [X]),
        ("torch: {device: cpu}", [HOST.pin_memory()], [X]),
        ("torch: {dtype: bfloat16, shape: [4, 8]}", [X.bfloat16()], [X, X.bfloat16().T]),
        ("torch: {strides: [1, 8]}", [X.T], [X]),
        ("torch: {aligned: 16, contiguous: true}", [X, X[1]], [X[0, 1:], X.T]),
        ("torch: {requires_grad: true}", [X.clone().requires_grad_() * 2], [X]),
        ("torch: {}", [X], [X.to_sparse(), X.cfloat().conj()]),
    ]
)


def test_tensors_that_must_share_a_device(build):  # noqa: F811
    checks = "x: {torch: {}}, y: {torch: {device: x.device}}"
    frame = f"signature: '(x, y)', guards: {{{checks}}}, returns: '(x.is_cuda, y.data_ptr() % 16)'"
    guard = build(f"frames: {{f: {{{frame}}}}}").f
    calls = [(X, X), (X, X[0, 1:]), (HOST, HOST), (X, HOST), (HOST, X)]
    assert [guard(*call) for call in calls] == [(True, 0), (True, 4), (False, 0), None, None]


def test_specialize_tells_devices_and_autocast_apart():
    def compiler(fn, x):
        answer = fn(x)
        return lambda x: answer

    def describe(x):
        return (x @ x.T).dtype, x.device.type

    fast = guardgen.specialize(compiler)(describe)
    for _ in range(2):
        for is_cast in (False, True):
            with torch.autocast("cuda", enabled=is_cast):
                assert [fast(x) for x in (X, HOST)] == [describe(x) for x in (X, HOST)]
        fast.cache.warm()
    assert (fast.cache.compiles, fast.cache.backend) == (4, "c")
