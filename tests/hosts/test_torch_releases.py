"""What differs between releases of torch, and one that is newer than we know."""

import math
import sys

import pytest
import torch
from torch._C._dynamo.guards import GuardManager
from torch_hosting import as_kept, audited, fresh_dynamo, ignoring_torchs_warnings, same_as_stock  # noqa: F401
from torch_stories import STORIES

from guardgen.hosts.dynamo import probes, releases
from guardgen.hosts.dynamo.entry import Entry

X = torch.arange(4.0)


@pytest.fixture
def newer(monkeypatch):
    monkeypatch.setattr(releases, "NEWEST", (2, 0))


def test_every_probe_passes_on_a_known_release():
    with audited():
        failed = probes.distrusted()
    assert failed == {name for name in failed if not hasattr(GuardManager, name)}
    assert len(failed) <= 1


def test_the_usual_state_of_a_thread_is_checked_without_python():
    with audited() as host:
        torch.compile(lambda x: x + 1, backend="eager")(X)
        host.wait()
        assert [entry.gate.judges for entry in host.entries] == [()]


class Miscounted(set):
    def __len__(self):
        return 1


def test_signs_and_lengths_count_where_they_do_for_dynamo():
    def story(compile):
        compiled = compile(lambda x, zero, nan: (x * math.copysign(1, zero), x * nan))
        for zero, nan in [(0.0, math.nan), (-0.0, math.nan), (0.0, -math.nan)] * 2:
            yield compiled(X, zero, nan)
        compiled = compile(lambda x, members: x * sum(1 for _ in members))
        yield from (compiled(X, Miscounted(range(n))) for n in (1, 1, 2, 1))

    assert same_as_stock(story, dynamic=False)[0]


@ignoring_torchs_warnings
@pytest.mark.parametrize("name", ["constants", "global_state"])
def test_a_newer_release_is_accelerated(newer, name):
    assert same_as_stock(STORIES[name][0])[1].report().calls


def test_a_leaf_with_a_new_meaning_is_left_to_torch(newer, monkeypatch):
    def add_not_falsy(manager, *debugging):
        add_lambda(manager, bool, *debugging)

    add_lambda = GuardManager.add_lambda_guard
    monkeypatch.setattr(GuardManager, "add_not_none_guard", add_not_falsy)
    with audited():
        assert "add_not_none_guard" in probes.distrusted()


def test_a_leaf_with_a_new_signature_is_left_to_torch(monkeypatch):
    def story(compile):
        compiled = compile(lambda x, n: x * n)
        yield from (compiled(X, n) for n in (1, 2, 1))

    monkeypatch.delitem(releases._SIGNATURES, "add_equals_match_guard")
    runs, host = same_as_stock(story, dynamic=False)
    assert runs == [0, 1, 0] and "torch_accepts" in host.entries[0].record.spec.externs


def test_a_release_that_lacks_what_we_import_keeps_its_guards(newer, monkeypatch):
    monkeypatch.delitem(sys.modules, "guardgen.hosts.dynamo.hooks", raising=False)
    monkeypatch.delattr(torch._dynamo.eval_frame, "_debug_get_cache_entry_list")
    with as_kept("cannot hook into torch"), audited() as host:
        assert host.report().kept == 1


def test_a_release_that_does_not_take_our_root_is_reported(monkeypatch):
    monkeypatch.setattr(Entry, "offer", lambda entry, wrapper, made, when_cached: made)
    with as_kept("did not take its generated guards"), audited() as host:
        assert torch.compile(lambda x: x + 1, backend="eager")(X).sum() == 10
        host.wait()
    assert host.report().kept == 1
