"""`accelerate("torch")` on small programs: what it replaces, and what it leaves as it was."""

import gc
import threading
import weakref

import pytest
import torch
from torch._dynamo import guards
from torch_hosting import (
    Backend,
    all_replaced,
    audited,
    fresh_dynamo,  # noqa: F401
    ignoring_torchs_warnings,
    same_as_stock,
)

import guardgen
from guardgen.hosts.dynamo.leaves import Leaves

X = torch.arange(4.0)


def scale(x, n):
    return x * n


def test_generated_guards_decide_hits_and_misses():
    with guardgen.accelerate("torch") as host:
        compiled = torch.compile(scale, backend=(backend := Backend()), dynamic=False)
        for n in (1, 2, 3):
            compiled(X, n)
        assert all_replaced(host).replaced == 3
        failures = [entry.tree.fail_count() for entry in host.entries]
        for n in (1, 2, 3, 1):
            assert torch.equal(compiled(X + 1, n), (X + 1) * n)
        assert backend.runs == [0, 1, 2, 0, 1, 2, 0]
        assert [entry.tree.fail_count() for entry in host.entries] == failures
        assert host.report().fallbacks == 0


def test_shapes_become_dynamic_across_a_graph_break():
    def f(x):
        y = x.sin()
        torch._dynamo.graph_break()
        return y * 2 if len(y) > 4 else y

    def story(compile):
        compiled = compile(f)
        yield from (compiled(torch.ones(n)) for n in (2, 3, 4, 5, 9, 2, 1))

    runs, host = same_as_stock(story)
    assert len(set(runs)) == 3
    assert "x_size_0" in "".join(entry.record.spec.dumps() for entry in host.entries)


@pytest.mark.parametrize("without_grad", [torch.no_grad, torch.inference_mode])
def test_each_mode_has_its_entry_and_needs_no_help(without_grad):
    modes = (torch.enable_grad, without_grad, lambda: torch.autocast("cpu"))
    modes += (torch._C.DisableTorchFunctionSubclass, torch.overrides.BaseTorchFunctionMode)

    def story(compile):
        compiled = compile(lambda x: x @ x)
        for mode in modes * 2:
            with mode():
                yield compiled(X)

    runs, host = same_as_stock(story)
    assert runs == list(range(len(modes))) * 2
    assert host.report().fallbacks == 0


def test_like_items_of_a_long_list_are_checked_in_a_loop(tmp_path):
    def story(compile):
        compiled = compile(lambda pairs: sum(x.sum() * n for x, n in pairs))
        pairs = [(X + n, 2) for n in range(20)]
        changes = [(X.double(), 2), (X, 3), (X[:2], 2), [X, 2], pairs[0], (X, 2)]
        yield from (compiled(pairs) for _ in range(4))
        with torch.compiler.set_stance("eager_on_recompile"):
            for change in changes:
                pairs[17] = change
                yield compiled(pairs)
            yield from (compiled(other) for other in (pairs[1:], [*pairs, (-X, 2)], tuple(pairs)))

    runs, host = same_as_stock(story, dynamic=False)
    assert runs == [0] * 5
    assert "each:" in host.export(tmp_path)[0].read_text()


def test_the_identity_of_a_code_object_stands_for_its_fields(tmp_path):
    def story(compile):
        def named(a): ...

        compiled = compile(lambda x, f: x * len(f.__code__.co_varnames) + (f(x) is None))
        yield from (compiled(X, named) for _ in range(3))
        named.__code__ = (lambda a, *b: None).__code__
        yield compiled(X, named)

    runs, host = same_as_stock(story)
    assert runs == [0, 0, 0, 1]
    assert "co_varnames" not in host.export(tmp_path)[0].read_text()


def test_recompile_reasons_are_the_same():
    def story(compile):
        compiled = compile(lambda x, n, mode: x * n + len(mode))
        for call in ((X, 1, "a"), (X, 1, "ab"), (X.double(), 1, "a"), (X, 2, "abc")):
            yield compiled(*call)
        reasons.append([*torch._dynamo.utils.guard_failures.values()])

    reasons = []
    same_as_stock(story, dynamic=False)
    assert reasons[0] == reasons[1] != []


def test_skip_guard_eval_unsafe_tells_entries_apart():
    def story(compile):
        compiled = compile(scale)
        yield from (compiled(X, n) for n in (1, 2))
        with torch.compiler.set_stance(skip_guard_eval_unsafe=True):
            yield from (compiled(X, n) for n in (1, 2, 1))

    assert same_as_stock(story, dynamic=False)[0] == [0, 1, 0, 1, 0]


def test_reset_drops_the_entries_even_mid_build():
    with audited() as host:
        compiled = torch.compile(scale, backend=(backend := Backend()))
        for settle in (host.wait, list, host.wait):
            compiled(X, 2)
            settle()
            torch._dynamo.reset()
        assert (backend.runs, host.entries) == ([0, 1, 2], [])


def test_an_entry_dies_with_the_module_that_it_guards():
    def f(x, layers):
        return x * sum(layers.values()) + len([*layers])

    def story(compile):
        compiled = compile(f)
        for _ in range(2):
            layer = torch.nn.ReLU()  # as a key, it is guarded by identity
            yield compiled(X, {layer: 1})
            yield compiled(X, {layer: 1})
            reference = weakref.ref(layer)
            del layer
            gc.collect()
            assert reference() is None
        for cached in torch._dynamo.eval_frame._debug_get_cache_entry_list(f):
            assert "deallocated" in cached.guard_manager.invalidation_reason

    assert same_as_stock(story)[0] == [0, 0, 1, 1]


def test_nothing_lives_longer_than_with_stock_guards():
    def story(compile):
        layer, x = torch.nn.Linear(4, 4), X + 1
        compiled = compile(lambda layer, x: layer(x).sum() * 0)
        references = [weakref.ref(value) for value in (layer, layer.weight, x)]
        for _ in range(4):
            yield compiled(layer, x).detach()
        del layer, x
        gc.collect()
        assert [reference() for reference in references] == [None] * 3

    assert same_as_stock(story)[0] == [0] * 4


def test_leaving_the_block_gives_dynamo_its_guards_back():
    def hooks():
        return [dict(vars(owner)) for owner in (guards.GuardManager, guards.CheckFunctionManager)]

    before = hooks()
    with guardgen.accelerate("torch") as host:
        with guardgen.accelerate("torch") as again:
            compiled = torch.compile(scale, backend=(backend := Backend()), dynamic=False)
            compiled(X, 1)
        all_replaced(host)
        assert again is host and all(entry.gate for entry in host.entries)
        with pytest.raises(ValueError, match="already accelerated with audit=False"):
            audited()
    for n in (1, 2):
        compiled(X, n)
    assert (backend.runs, host.report().replaced, hooks()) == ([0, 0, 1], 1, before)
    assert not any(entry.gate for entry in host.entries)


def test_threads_share_an_entry_while_it_is_replaced():
    def work():
        while not done.is_set():
            answers.add(compiled(X, 2).sum().item())

    answers, done = set(), threading.Event()
    with guardgen.accelerate("torch") as host:
        compiled = torch.compile(scale, backend=(backend := Backend()))
        compiled(X, 2)
        threads = [threading.Thread(target=work) for _ in range(2)]
        for thread in threads:
            thread.start()
        host.wait()
    done.set()
    for thread in threads:
        thread.join()
    assert (answers, backend.graphs, host.report().replaced) == ({12}, 1, 1)


def test_an_unknown_host_is_refused():
    with pytest.raises(ValueError, match="not 'jax'"):
        guardgen.accelerate("jax")


def freed():
    tensor = X.clone()
    tensor.untyped_storage().resize_(0)
    return tensor


def test_what_dynamo_accepts_causes_no_recompile():
    with audited() as host:
        compiled = torch.compile(lambda x, pair: torch.ones(x.shape) * pair[0], backend="eager")
        compiled(X, (1, 2))
        host.wait()
        with torch.compiler.set_stance("fail_on_recompile"):
            assert all(compiled(x, (1, 2)).sum() == 4 for x in (freed(), X, freed()))
    assert all_replaced(host).calls == 3


def mistranslated(monkeypatch):
    """Forget that a value must be equal to another."""
    monkeypatch.setattr(Leaves, "_equals", lambda *_: True)
    compiled = torch.compile(scale, backend="eager", dynamic=False)
    compiled(X, 2)
    monkeypatch.undo()
    return compiled


def test_an_audit_raises_on_a_disagreement(monkeypatch):
    with audited() as host:
        compiled = mistranslated(monkeypatch)
        host.wait()
        with pytest.raises(guardgen.AuditError, match="rejects a call that guardgen accepts"):
            compiled(X, 3)
        assert compiled(X, 2).sum() == 12


def test_an_audit_that_no_compile_follows_raises_on_closing(monkeypatch):
    host = audited()
    compiled = mistranslated(monkeypatch)
    host.wait()
    with torch.compiler.set_stance("eager_on_recompile"):
        compiled(X, 3)
    with pytest.raises(guardgen.AuditError):
        host.close()


@pytest.mark.parametrize("reorders", [True, False])
def test_of_entries_that_both_hold_the_same_one_runs(reorders):
    def story(compile):
        compiled = compile(lambda x, n: x * len(n))
        calls = [(4, "a"), (4, "ab"), (5, "a"), (4, "ab"), (4, "a"), (6, "a"), (4, "ab"), (4, "a")]
        yield from (compiled(torch.ones(size), n) for size, n in calls * 2)

    before = torch._C._dynamo.eval_frame._set_lru_cache(reorders)
    try:
        _, host = same_as_stock(story)
    finally:
        torch._C._dynamo.eval_frame._set_lru_cache(True if before is None else before)
    assert host.report().fallbacks == 0


def test_back_ends_do_not_answer_for_one_another():
    with audited() as host:
        backends = Backend(), Backend()
        one, other = (torch.compile(scale, backend=each, dynamic=False) for each in backends)
        for compiled, n in [(one, 1), (other, 2), (one, 2), (other, 1)] * 2:
            assert torch.equal(compiled(X, n), X * n)
            host.wait()
    assert [backend.runs for backend in backends] == [[0, 1, 0, 1]] * 2


def test_a_dropped_entry_takes_its_spec_with_it():
    with guardgen.accelerate("torch") as host:
        specs = []
        for n in range(3):
            torch.compile(scale, backend="eager", dynamic=False)(X, n)
            host.wait()
            specs += [weakref.ref(entry.record.spec) for entry in host.entries]
            torch._dynamo.reset()
        gc.collect()
        assert [spec() for spec in specs] == [None] * 3
        assert host.report().replaced == 3


@ignoring_torchs_warnings
def test_inductor():
    x = X
    with audited() as host:
        compiled = torch.compile(lambda x: x.sin() + 1)
        compiled(x)
        all_replaced(host)
        for y in (x + 1, x + 2, x + 3):
            torch.testing.assert_close(compiled(y), y.sin() + 1)
    assert (host.report().calls, host.report().fallbacks) == (3, 0)
