"""Both recipes for a wheel with `torch` checks, from a clean checkout."""

import zipfile

import torch

from guardgen.cli import main

SPEC = "frames: {f: {signature: (x), guards: {x: {torch: {shape: [2], traced: true}}}}}"
CALL = """\
from mykernels.rows import f
import torch
torch.vmap(lambda x: print(f(torch.ones(2)), f(torch.ones(3)), f(x)) or x)(torch.ones(3, 2))
"""


def extension_in(wheel):
    with zipfile.ZipFile(wheel) as archive:
        (name,) = (name for name in archive.namelist() if name.endswith(".so"))
        return archive.read(name)


def test_a_portable_wheel_is_built_without_cpp(users_wheel, monkeypatch):
    monkeypatch.setenv("CXX", "false")
    wheel, output = users_wheel(0, SPEC, CALL)
    assert output == "0 None 0\n"
    assert torch.__version__.encode() not in extension_in(wheel)


def test_a_pinned_wheel_has_its_extension(users_wheel):
    wheel, output = users_wheel(1, SPEC, CALL)
    assert output == "0 None 0\n"
    assert torch.__version__.encode() in extension_in(wheel)
    assert "-none-any" not in wheel.name


def test_build_recommends_a_portable_extension(tmp_path, capsys):
    (spec := tmp_path / "rows.yaml").write_text(SPEC)
    command = ["build", str(spec), "-o", str(tmp_path), "--backend", "c"]
    assert main(command) == 0
    assert "--portable" in capsys.readouterr().err
    assert main([*command, "--portable", "--check"]) == 1
    assert "--backend c --portable" in capsys.readouterr().err
    assert main([*command, "--portable"]) == main([*command, "--portable", "--check"]) == 0
    assert "--portable" not in capsys.readouterr().err
    assert not list(tmp_path.glob("*.cpp"))
    assert main([*command[:4], "--portable"]) == 2
