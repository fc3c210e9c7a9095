"""`accelerate("paddle")` on real workloads, and what it does besides looking up."""

import gc
import sys
import tracemalloc
import weakref

import paddle
import pytest
from paddle import nn
from paddle_harness import CACHE, Subject, assert_same, on_frame, ones, static

import guardgen
from guardgen.errors import AuditError


def scale(x, y, n):
    return x * n + y


def call(model, x):
    return model(x)


class Encoder(nn.TransformerEncoder):
    def forward(self, x):
        for layer in self.layers:
            x = layer(x)
        return x


class Affine(nn.Layer):
    def __init__(self):
        super().__init__()
        self.weight, self.bias = self.create_parameter([2, 2]), self.create_parameter([2])

    def forward(self, x):
        return x @ self.weight + self.bias


@pytest.fixture(scope="module")
def resnet():
    model = paddle.vision.models.resnet18()
    model.eval()
    return model


@pytest.fixture
def fresh(monkeypatch):
    monkeypatch.setenv("MIN_GRAPH_SIZE", "0")
    CACHE.clear()


def test_sixteen_shapes(host, monkeypatch):
    monkeypatch.setenv("SOT_ALLOW_DYNAMIC_SHAPE", "false")
    subject = Subject(scale)
    calls = [(paddle.randn([rows, 4]), ones(4), 2) for rows in range(1, 17)]
    assert not any(subject.hits(*calls))
    assert all(subject.hits(*calls))
    host.wait()
    assert all(subject.hits(*calls))
    assert host.report().replaced == 16
    assert all(entry.is_native for entry in CACHE.cache[scale.__code__].selector.entries)
    assert host.report().calls == 32


def test_dynamic_shapes(host):
    def halve(x, n):
        return x[: x.shape[0] // 2] * n if x.shape[0] > n else x

    subject = Subject(halve)
    subject.hits(*[(ones(rows, 3), n) for rows, n in [(4, 2), (6, 3), (8, 4), (2, 5)]])
    host.wait()
    assert subject.hits((ones(20, 3), 7), (ones(3, 3), 9), (ones(20, 4), 7)) == [True, True, False]


def test_resnet(host, resnet):
    subject, x = Subject(call), paddle.randn([1, 3, 32, 32])
    assert not subject(resnet, x)
    host.wait()
    assert all(subject.hits(*[(resnet, x)] * 4))
    block = resnet.layer2[0]
    original, block.downsample[1] = block.downsample[1], nn.Identity()
    assert not subject(resnet, x)
    block.downsample[1] = original
    assert subject(resnet, x)


def test_subclassed_transformer_encoder(host):
    model = Encoder(nn.TransformerEncoderLayer(16, 2, 32), 2)
    model.eval()
    subject, x = Subject(call), paddle.randn([2, 4, 16])
    assert not subject(model, x)
    host.wait()
    assert all(subject.hits(*[(model, x)] * 4))
    model.layers[1] = nn.Identity()
    assert not subject(model, x)


def test_a_layer_that_trains(host):
    model = nn.Sequential(Affine(), Affine())
    subject, x = Subject(call), ones(2, 2)
    assert not subject(model, x)
    host.wait()
    assert all(subject.hits(*[(model, x)] * 4))
    subject.compiled(model, x).sum().backward()
    assert_same(model[1].bias.grad, 2 * ones(2))
    model[0].weight.stop_gradient = True
    assert not subject(model, x)
    model[1].register_forward_post_hook(lambda layer, inputs, output: output + 1)
    assert not subject(model, x)


def test_graph_breaks(host):
    def broken(x, y):
        x = x + 1
        if x.sum() > 0:
            return x * y
        return x - y

    subject = Subject(broken)
    calls = (ones(2), ones(2)), (-3 * ones(2), ones(2))
    assert subject.hits(*calls, *calls) == [False, False, True, True]


def test_a_hundred_thousand_lookups_leave_nothing(fresh, resnet):
    x = paddle.randn([1, 3, 32, 32])

    def lookups(frame):
        watched = [resnet, x, frame.f_locals, *resnet.sublayers(), paddle.float32, None, False]
        code = CACHE(frame)
        sizes = []
        for count in (100, 100_000):
            assert all(CACHE(frame) is code for _ in range(count))
            counts = list(map(sys.getrefcount, watched))
            sizes.append((counts, sys.getallocatedblocks(), tracemalloc.get_traced_memory()[0]))
        return sizes

    with guardgen.accelerate("paddle") as host:
        static(call)(resnet, x)
        host.wait()
        gc.collect()
        tracemalloc.start()
        try:
            before, after = on_frame(call, (resnet, x), lookups)
        finally:
            tracemalloc.stop()
    assert after[0] == before[0]
    assert after[1] - before[1] < 50
    assert after[2] - before[2] < 10_000


def test_a_guarded_layer_is_not_kept_alive(host):
    """Paddle itself holds a layer that is called, or is an argument."""
    layers = [nn.ReLU()]
    subject = Subject(lambda x: x + isinstance(layers[0], nn.ReLU))
    subject(ones(2))
    host.wait()
    reference = weakref.ref(layers.pop())
    gc.collect()
    assert reference() is None
    layers.append(nn.ReLU())
    assert subject.hits([ones(2)], [ones(2)]) == [False, True]


def test_export_loads_back(host, tmp_path):
    Subject(scale).hits(*[(ones(rows), ones(1), rows) for rows in (2, 3)])
    Subject(call)(nn.Sequential(Affine()), ones(2, 2))
    files = host.export(tmp_path)
    assert [path.name for path in files] == ["guards_scale.yaml", "guards_call.yaml"]
    guards = guardgen.compile(guardgen.load(files[0]))
    assert guards.scale(x=ones(2), y=ones(1), n=2) == 0
    assert guards.scale(x=ones(9), y=ones(1), n=7) == 1
    assert guardgen.load(files[1]) == CACHE.cache[call.__code__].selector.spec


def test_older_entries_are_kept_and_closing_restores(fresh):
    subject, first, second = Subject(scale), (ones(2), ones(2), 1.0), (ones(2), ones(2), 2.0)
    assert not subject(*first)
    with guardgen.accelerate("paddle") as host:
        with pytest.warns(guardgen.NotAcceleratedWarning, match="call `accelerate` first"):
            assert subject.hits(first, second, second) == [True, False, True]
        host.wait()
        assert (host.report().replaced, host.report().kept) == (1, 1)
        assert "kept scale: it was compiled before `accelerate`" in str(host.report())
    assert type(CACHE.cache[scale.__code__]) is tuple
    assert subject.hits(first, second) == [True, True]


def test_clearing_the_cache_drops_our_entries_too(host):
    subject, args = Subject(scale), (ones(2), ones(2), 1)
    assert subject.hits(args, args) == [False, True]
    CACHE.clear()
    assert subject.hits(args, args) == [False, True]


def test_a_full_cache_runs_eagerly(host, monkeypatch):
    monkeypatch.setattr(CACHE, "MAX_CACHE_SIZE", 2)
    Subject(scale).hits(*[(ones(2), ones(2), float(n)) for n in range(1, 5)])
    assert host.report().replaced + host.report().building == 2


def test_without_a_compiler_the_guards_run_as_python(fresh, monkeypatch, tmp_path):
    monkeypatch.setenv("GUARDGEN_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("CC", "no-such-cc")
    with guardgen.accelerate("paddle") as host:
        subject = Subject(scale)
        with pytest.warns(guardgen.NotAcceleratedWarning, match="needs a C compiler"):
            assert not subject(ones(2), ones(2), 0.0)
            host.wait()
        assert subject.hits((ones(2), ones(2), 0.0), (ones(2), ones(2), -0.0)) == [True, False]
        host.wait()
        assert "needs a C compiler" in str(host.report())


@pytest.mark.parametrize("mode", ["FASTER_GUARD", "GUARD_TREE", "STRICT_GUARD_CHECK"])
def test_under_each_of_sots_modes(host, monkeypatch, mode):
    monkeypatch.setenv(f"SOT_ENABLE_{mode}", "true")
    calls = [(ones(2), ones(2), 1), (ones(2, dtype="int32"), ones(2, dtype="int32"), 1)]
    assert Subject(scale).hits(*calls, *calls) == [False, False, True, True]


def test_audit_notices_a_disagreement(host):
    """An `==` that changes its mind gives the two guards different answers."""
    answers = []

    class Fickle:
        def __eq__(self, other):
            return other is self and (answers.pop(0) if answers else True)

    def read(fickle, x):
        return x + 1 if isinstance(fickle, Fickle) else x

    compiled, fickle = static(read), Fickle()
    compiled(fickle, ones(2))
    for ours, words in [(True, "SOT rejects a call"), (False, "SOT accepts a call")]:
        answers[:] = ours, not ours
        with pytest.raises(AuditError, match=f"in entry 0 of read, {words}"):
            compiled(fickle, ones(2))
