import os
import shlex
import subprocess
import sys
from pathlib import Path

import black
import pytest

both_backends = pytest.mark.parametrize(("backend", "suffix"), [("python", ".py"), ("c", ".c")])


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """So that a busy machine adds no progress line."""
    monkeypatch.setattr("guardgen.cli.terminal._PATIENCE_SECONDS", 3600)


def snapshot():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_import_always_gets_the_latest_build(cli, python, write_spec):
    hits = "from generated.rows import f; print([x for x in range(9) if f(x) is not None])"
    for value, backend in enumerate(["python", "python", "c", "c", "python"]):
        write_spec(value=value)
        assert cli(f"build rows.yaml --backend {backend}").status == 0
        assert python("-S", "-c", hits) == (0, f"[{value}]\n", "")
    assert set(os.listdir("generated")) - {"__pycache__"} == {"rows.py", "guardgen_runtime.py"}


def test_build_says_what_it_did(cli, write_spec):
    write_spec()
    wrote = "wrote generated/guardgen_runtime.py\nwrote generated/rows.py\n"
    assert cli("build rows.yaml") == (0, wrote, "")
    assert cli("build rows.yaml") == (0, "generated is up to date\n", "")
    assert "removed generated/rows.py\n" in cli("build rows.yaml --backend c").out


@pytest.mark.parametrize(("backend", "name"), [("python", "rows.py"), ("c", "rows.pyi")])
def test_black_leaves_the_output_alone(cli, write_spec, backend, name):
    write_spec()
    cli(f"build rows.yaml --backend {backend}")
    text = Path("generated", name).read_text()
    assert black.format_str(text, mode=black.Mode(is_pyi=backend == "c")) == text


@both_backends
def test_check_follows_the_spec_and_prints_the_cure(cli, write_spec, backend, suffix):
    write_spec("my specs/rows.yaml")
    target = f"'my specs' -o out --backend {backend}"
    status, out, err = cli(f"build --check {target}")
    assert status == 1
    assert f"out/rows{suffix}: missing\n" in out
    assert not Path("out").exists()

    assert cli(err.removeprefix("to refresh, run: guardgen ")).status == 0
    assert cli(f"build --check {target}") == cli(f"diff {target}") == (0, "", "")

    write_spec("my specs/rows.yaml", value=2)
    before = snapshot()
    status, out, _ = cli(f"build --check {target}")
    assert status == 1
    assert f"out/rows{suffix}: out of date\n" in out
    assert cli(f"diff {target}").status == 1
    assert snapshot() == before


def test_check_needs_no_black_compiler_or_extension(cli, python, write_spec, monkeypatch):
    write_spec()
    cli("build rows.yaml --backend c")
    next(Path("generated").glob("*.so")).unlink()
    monkeypatch.setenv("CC", "no-such-cc")
    check = shlex.split("-X importtime -m guardgen build --check rows.yaml --backend c")
    status, _, imports = python(*check)
    assert status == 0
    assert " black\n" not in imports


def test_a_diff_applied_as_a_patch_is_a_build(cli, write_spec):
    def apply_diff():
        status, patch, _ = cli("diff rows.yaml")
        assert status == 1
        subprocess.run(["git", "apply", "-p0"], input=patch.encode(), check=True)
        assert cli("build --check rows.yaml").status == 0

    subprocess.run(["git", "init", "-q"], check=True)
    write_spec()
    apply_diff()
    write_spec(value=2)
    with open("generated/rows.py", "a") as file:
        file.write("edit = 'with no newline'")
    apply_diff()


def test_diff_names_an_extension_that_would_hide_the_module(cli, write_spec):
    write_spec()
    cli("build rows.yaml --backend c")
    out = cli("diff rows.yaml").out
    assert ".so: left from an older build\n" in out
    assert "--- generated/rows.c\n+++ /dev/null\n" in out


def test_hand_edits(cli, write_spec):
    write_spec()
    cli("build rows.yaml")
    with open("generated/rows.py", "a") as file:
        file.write("edit = 1\n")
    assert cli("build --check rows.yaml") == (
        1,
        "generated/rows.py: edited by hand\n",
        "to refresh and discard the edits, run: guardgen build rows.yaml --force\n",
    )
    assert "\n-edit = 1\n" in cli("diff rows.yaml").out
    assert cli("build rows.yaml").status == 2
    assert cli("build rows.yaml --force").status == 0
    assert "edit = 1" not in Path("generated/rows.py").read_text()


def test_a_foreign_file(cli, write_spec):
    write_spec()
    Path("rows.py").write_text("mine\n")
    status, _, err = cli("build rows.yaml -o . --force")
    assert status == 2
    assert err.startswith("error: rows.py: not written by guardgen\n  hint: ")
    status, _, err = cli("build rows.yaml -o . --check")
    assert status == 1
    assert "move away" in err
    assert Path("rows.py").read_text() == "mine\n"


def test_folders_and_files_together(cli, write_spec):
    for name in ("specs/a.yaml", "specs/b.yml", "specs/.c.yaml", "specs/d.txt", "größe.yaml"):
        write_spec(name)
    assert cli("build specs größe.yaml specs/../specs/a.yaml").status == 0
    assert set(os.listdir("generated")) == {"a.py", "b.py", "größe.py", "guardgen_runtime.py"}


@both_backends
def test_output_depends_on_neither_folder_nor_hash_seed(
    python, write_spec, monkeypatch, backend, suffix
):
    for seed, folder in enumerate(["one", "two"]):
        write_spec(f"{folder}/rows.yaml", value='[a, 2.5, "b c"]', head="imports: [os, re]\n")
        monkeypatch.setenv("PYTHONHASHSEED", str(seed))
        python("-m", "guardgen", "build", folder, "-o", folder, "--backend", backend)
    assert Path(f"one/rows{suffix}").read_bytes() == Path(f"two/rows{suffix}").read_bytes()


def test_every_bad_spec_is_reported_and_nothing_is_written(cli, write_spec):
    write_spec("good.yaml")
    write_spec("bad.yaml", value="2**31")
    Path("worse.yaml").write_bytes(b"\x00\xff{")
    status, out, err = cli("build good.yaml bad.yaml absent.yaml worse.yaml")
    assert (status, out) == (2, "")
    assert err.startswith("bad.yaml:5:")
    assert "absent.yaml" in err
    assert "worse.yaml" in err
    assert not Path("generated").exists()
    assert cli("build --check bad.yaml").status == cli("diff bad.yaml").status == 2


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("my-rows.yaml", "", "`my-rows` is not a module name"),
        ("rows.v2.yaml", "", "`rows.v2` is not a module name"),
        ("class.yaml", "", "keyword"),
        ("__init__.yaml", "", "reserved"),
        ("guardgen_rows.yaml", "", "reserved"),
        ("größe.yaml", "--backend c", "ASCII"),
        ("fractions.yaml", "", "imports `fractions`"),
        ("fractions.yaml", "--backend c", "imports `fractions`"),
        ("typing.yaml", "", "imports `typing`"),
        ("types.yaml", "--backend c", "imports `types`"),
        ("rows.yaml", "other/rows.yml", "rows.yaml is also built as `rows`"),
        ("Rows.yaml", "other/rows.yml", "Rows.yaml is also built as `rows`"),
    ],
)
def test_names_that_cannot_work(cli, write_spec, name, options, words):
    write_spec(name, head="imports: [fractions as fr]\n")
    write_spec("other/rows.yml")
    status, _, err = cli(f"build {name} {options}")
    assert status == 2
    assert words in err
    assert not Path("generated").exists()


def test_an_empty_folder_and_a_file_for_a_folder(cli, write_spec):
    assert cli("build .") == (2, "", "error: .: no .yaml or .yml file in this folder\n")
    write_spec()
    assert cli("build rows.yaml -o rows.yaml") == (2, "", "error: rows.yaml: File exists\n")


def test_a_missing_compiler_leaves_the_previous_build(
    cli, write_spec, monkeypatch, tmp_path_factory
):
    write_spec()
    cli("build rows.yaml")
    before = snapshot()
    monkeypatch.setenv("CC", "no-such-cc")
    monkeypatch.setenv("GUARDGEN_CACHE_DIR", str(tmp_path_factory.mktemp("cold")))
    status, _, err = cli("build rows.yaml --backend c")
    assert status == 2
    assert "install gcc or clang" in err
    assert snapshot() == before


@pytest.mark.parametrize("backend", ["python", "c"])
def test_building_runs_no_code_that_the_spec_names(cli, write_spec, monkeypatch, backend):
    Path("settings.py").write_text("open('ran', 'w').close()")
    monkeypatch.syspath_prepend(Path.cwd())
    write_spec(value="!py settings.RATE", head="imports: [settings]\n")
    assert cli(f"build rows.yaml --backend {backend}").status == 0
    assert not Path("ran").exists()


def test_an_unreachable_entry_is_a_plain_warning(cli):
    Path("rows.yaml").write_text(
        "frames: {f: {signature: (x), entries: [{name: always}, {name: never}]}}"
    )
    status, _, err = cli("build rows.yaml")
    assert status == 0
    (line,) = err.splitlines()
    assert line.startswith("warning: ")
    assert "never" in line


def test_a_link_to_a_spec_is_a_module_of_its_own(cli, write_spec):
    write_spec("specs/rows.yaml")
    Path("specs/lines.yaml").symlink_to("rows.yaml")
    assert cli("build specs specs/../specs/rows.yaml").status == 0
    assert sorted(os.listdir("generated")) == ["guardgen_runtime.py", "lines.py", "rows.py"]


def test_an_interrupt_ends_the_compilers(write_spec, monkeypatch):
    """This compiler interrupts the build, and then waits for ever.

    It lets the build come to rest first, since Python can drop an interrupt during an import.
    """
    Path("cc").write_text("#!/bin/sh\nsleep 1\nkill -s INT $PPID\nexec tail -f /dev/null\n")
    Path("cc").chmod(0o755)
    monkeypatch.setenv("CC", os.path.abspath("cc"))
    write_spec()
    script = (
        "import signal, guardgen.output.quick_black; from guardgen.cli import main\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)  # as on a terminal\n"
        "raise SystemExit(main(['build', 'rows.yaml', '--backend', 'c']))"
    )
    assert subprocess.run([sys.executable, "-c", script], timeout=60).returncode == 130
    assert not Path("generated").exists()
