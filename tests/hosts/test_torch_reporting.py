"""What `accelerate("torch")` says of itself: warnings, the report and the export."""

import os
import warnings

import pytest
import torch
from torch_hosting import Backend, all_replaced, as_kept, fresh_dynamo  # noqa: F401

import guardgen

X = torch.arange(4.0)


def scale(x, n):
    return x * n


def kept_because(words, function=scale, calls=((X, 1), (X, 2))):
    """Two entries are kept for one reason. Gives the warning."""
    with as_kept(words) as caught, guardgen.accelerate("torch", audit=True) as host:
        compiled = torch.compile(function, backend=(backend := Backend()), dynamic=False)
        for arguments in calls * 2:
            compiled(*arguments)
            host.wait()
    (warning,) = (w for w in caught if w.category is guardgen.NotAcceleratedWarning)
    assert (backend.runs, host.report().replaced) == ([0, 1, 0, 1], 0)
    assert host.report().kept and words in str(host.report())
    return str(warning.message)


def test_an_old_release(monkeypatch):
    monkeypatch.setattr(torch, "__version__", type(torch.__version__)("2.10.0"))
    assert kept_because("needs torch 2.11 or later").endswith("hint: upgrade torch")


@pytest.mark.parametrize("variable", ["CC", "CXX"])
def test_a_missing_compiler(monkeypatch, tmp_path, variable):
    monkeypatch.setenv("GUARDGEN_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv(variable, "no-such-compiler")
    warning = kept_because("compiler, but")
    assert "install gcc" in warning and "Python back end" not in warning


def test_an_unusable_cache(monkeypatch, tmp_path):
    tmp_path.chmod(0o777)
    monkeypatch.setenv("GUARDGEN_CACHE_DIR", str(tmp_path))
    assert "hint: set GUARDGEN_CACHE_DIR" in kept_because("other users can write to the cache")


def test_what_cannot_be_translated():
    class Computed:
        __dict__ = property(lambda self: {})

        def one(self):
            return 1

    calls = ((X, Computed()), (X.double(), Computed()))
    kept_because("has a `__dict__` of its own making", lambda x, it: x * it.one(), calls)


def test_a_call_made_after_compiling():
    torch.compile(scale, backend="eager")(X, 2)
    with as_kept("(?s)compiled before `accelerate`.*reset"), guardgen.accelerate("torch") as host:
        assert host.report().reasons == (("scale", "it was compiled before `accelerate`"),)
        torch._dynamo.reset()
        assert host.report().kept == 0


def test_a_warning_that_is_an_error_comes_out_of_wait(monkeypatch):
    monkeypatch.setenv("CFLAGS", "--no-such-flag")
    with warnings.catch_warnings(), guardgen.accelerate("torch") as host:
        warnings.simplefilter("error", guardgen.NotAcceleratedWarning)
        torch.compile(lambda x, *items: x * items[6], backend="eager")(X, *"abcdef", 2)
        with pytest.raises(guardgen.NotAcceleratedWarning, match="could not"):
            host.wait()


class Block(torch.nn.Module):
    def forward(self, x):
        return x + 1


def test_the_report_names_each_entry_and_counts_its_lookups():
    with guardgen.accelerate("torch") as host:
        block, layer = (torch.compile(m, backend="eager") for m in (Block(), torch.nn.ReLU()))
        block(X), layer(X), host.wait()
        for compiled in (block, block, block, layer):
            compiled(X)
    block(X)
    report, code = host.report(), Block.forward.__code__
    assert (report.replaced, report.calls, report.fallbacks) == (2, 4, 0)
    assert report.lines[0].origin == ("forward", __file__, code.co_firstlineno, "Block", "0/0")
    assert report.lines[1].origin.owner == "ReLU"
    assert f"{__file__}:{code.co_firstlineno} [0/0] replaced Block.forward: 3 calls" in str(report)
    assert str(report).endswith("closed: every entry is back on the host's own guards")


def test_nothing_is_still_building_after_close():
    with guardgen.accelerate("torch") as host:
        torch.compile(scale, backend="eager")(X, 2)
    assert host.report().building == 0
    host.wait()
    assert host.report().replaced + host.report().kept == 1


def test_an_export_replaces_only_what_an_export_left(tmp_path):
    with guardgen.accelerate("torch") as host:
        torch.compile(scale, backend="eager")(X, 2)
        (path,) = host.export(tmp_path)
        assert host.export(tmp_path) == [path]
        for text, state in ((path.read_text() + "# mine\n", "edited"), ("# mine\n", "not written")):
            path.write_text(text)
            with pytest.raises(guardgen.BuildError, match=f"guards_scale.yaml: {state}"):
                host.export(tmp_path)
            assert path.read_text() == text


def test_an_export_has_no_variables_value(monkeypatch, tmp_path):
    def f(x, header, table, pin):
        return x * (len(os.environ["TOKEN"] + header + pin) + sum(table[key] for key in table))

    monkeypatch.setenv("TOKEN", "made-up-token")
    monkeypatch.setenv("PIN", "q7z")
    with guardgen.accelerate("torch", audit=True) as host:
        compiled = torch.compile(f, backend="eager")
        for _ in range(2):
            compiled(X, "Bearer made-up-token", {"made-up-token": 1}, "q7z")
            assert all_replaced(host).fallbacks == 0
    texts = "".join(path.read_text() for path in host.export(tmp_path))
    assert "header" in texts and "made-up" not in texts and "q7z" not in texts


def test_a_reason_has_no_variables_value(monkeypatch):
    monkeypatch.setenv("TOKEN", "made-up-token")
    with as_kept("KeyError: '<from the environment>'"), guardgen.accelerate("torch") as host:
        host.record("f").keep(KeyError("made-up-token"))
    assert "made-up" not in str(host.report())
