"""What a reviewer, a linter and a debugger see of generated code."""

import difflib
import json
import re
import traceback
from pathlib import Path

import pytest

import guardgen
from guardgen.emit import generate
from guardgen.output.formatting import formatted

ROOT = Path(__file__).parents[2]
CHECKS = [
    {"equals": "fast"},
    {"type": "fractions.Fraction"},
    {"numpy": {"dtype": "float32", "shape": ["_", 8]}},
    {"equals": [1.5, {"a": None}]},
    {"each": {"type": "int"}},
]


def forty_guards():
    sources = ["x.a{}", "x.table['k{}']", "y[{}]", "y.layers[{}].weight"]
    return [(sources[n % 4].format(n), CHECKS[n % 5]) for n in range(40)]


@pytest.mark.parametrize("backend", ["python", "c"])
@pytest.mark.parametrize(("place", "check"), [(0, CHECKS[0]), (17, CHECKS[1]), (40, CHECKS[2])])
def test_one_more_guard_changes_a_handful_of_lines(cli, monkeypatch, backend, place, check):
    def write(guards):
        entries = [{"where": "y.ready"}, {}]
        frame = {"signature": "(x, y)", "guards": dict(guards), "entries": entries}
        Path("g.yaml").write_text(json.dumps({"imports": "fractions", "frames": {"f": frame}}))

    monkeypatch.setenv("CFLAGS", "-O0")
    guards = forty_guards()
    write(guards)
    assert cli(f"build g.yaml --backend {backend}").status == 0
    guards.insert(place, ("x.added", check))
    write(guards)
    diff = cli(f"diff g.yaml --backend {backend}").out
    lines = [line for line in diff.splitlines()[2:] if "guardgen checksums" not in line]
    most = 12 if backend == "python" else 20  # C also declares, releases and names constants
    assert 0 < sum(line.startswith("+") for line in lines) <= most, diff
    assert sum(line.startswith("-") for line in lines) <= 4, diff


@pytest.mark.parametrize("example", ["rows", "launcher"])
def test_examples_compile_without_warnings(cli, monkeypatch, example):
    monkeypatch.setenv("CFLAGS", "-Wall -Wextra -Werror")
    status, _, err = cli(f"build '{ROOT}/examples/{example}.yaml' --backend c")
    assert status == 0, err


def test_code_built_in_process_shows_in_tracebacks():
    def interrupt():
        raise KeyboardInterrupt

    spec = guardgen.loads("frames: {f: {signature: (x), where: x() > 12345}}")
    with pytest.raises(KeyboardInterrupt) as caught:
        guardgen.compile(spec).f(interrupt)
    (frame,) = [frame for frame in traceback.extract_tb(caught.tb) if frame.name == "f"]
    assert "x()" in frame.line


@pytest.mark.parametrize("depth", [68, 98])
def test_what_is_too_deep_for_python_is_refused(cli, depth):
    """Every step of this source is read after a short circuit, remembered, and may be absent."""
    guards = {"x" + ".a" * steps: {"no_attr": "b"} for steps in range(depth)}
    entries = [{"where": f"x is None or x{'.a' * depth}"}, {"guards": guards}]
    entries.append({"guards": {"x": {"no_attr": "a"}}})
    frame = {"signature": "(x)", "entries": entries}
    Path("g.yaml").write_text(json.dumps({"frames": {"f": frame}}))
    status, _, err = cli("build g.yaml")
    assert status == 2
    assert "nested too deeply for Python" in err
    assert not Path("generated").exists()


def launcher():
    return (ROOT / "examples/launcher.yaml").read_text()


def pasted_launcher():
    return guardgen.loads(launcher()).dumps()


def fraction_rows():
    return (ROOT / "examples/rows.yaml").read_text()


@pytest.mark.parametrize("backend", ["python", "c"])
@pytest.mark.parametrize(
    ("spec", "old", "new"),
    [
        (launcher, "M % 16", "M % 32"),
        (launcher, "alpha: {type: float}", "alpha: {equals: 1.0}"),
        (pasted_launcher, "M % 16", "M % 32"),
        (fraction_rows, "{equals: 1.0}", "{equals: !py fractions.Fraction(1)}"),
        (fraction_rows, "[fast, exact]", "[fast, exact, (1), slow]"),
    ],
)
def test_an_edit_to_one_guard_changes_at_most_twenty_lines(backend, spec, old, new):
    def lines(text):
        files = generate(guardgen.loads(text), module="m", backend=backend, origin="m").files
        name = "m.py" if backend == "python" else "m.c"
        text = files.pop(name)
        return (formatted(text, Path(name)) if backend == "python" else text).splitlines(), files

    (before, shared), (after, shared_after) = lines(spec()), lines(spec().replace(old, new, 1))
    changed = [line for line in difflib.ndiff(before, after) if line[0] in "+-"]
    assert 0 < len(changed) <= 20, "\n".join(changed)
    assert shared == shared_after


@pytest.mark.parametrize("backend", ["python", "c"])
def test_no_variable_has_the_name_of_another_entrys_symbol(backend):
    spec = guardgen.loads("""
        frames:
          f:
            signature: (x)
            entries:
              - {guards: {x: {len: rows}}, where: rows > 8}
              - {guards: {x: {len: tokens}}, where: tokens > 4}
              - {guards: {x: {len: 2}}}
    """)
    text, *_ = generate(spec, module="m", backend=backend, origin="m").files.values()
    assert not re.search(r"(rows|tokens) = ", text)


def test_a_module_refuses_the_helpers_of_another_version(cli, python, write_spec):
    write_spec()
    cli("build rows.yaml")
    helpers = Path("generated/guardgen_runtime.py")
    helpers.write_text(helpers.read_text().replace('version != "', 'version != "0'))
    assert "rebuild both" in python("-c", "import generated.rows").err
