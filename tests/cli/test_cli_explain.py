import sys
from pathlib import Path

import pytest

SPEC = """\
imports: [fractions as fr]
externs: [limit]
frames:
  f:
    signature: (x, *, args=0, kwargs=0)
    guards:
      x: {type: fr.Fraction}
    entries:
      - {name: small, where: x < limit}
      - {name: flagged, guards: {kwargs: {equals: !py limit + 1}}}
"""


@pytest.fixture(autouse=True)
def spec(project, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    Path("f.yaml").write_text(SPEC)


def test_a_miss_names_the_line_of_each_entry(cli):
    assert cli("explain f.yaml 'f(fr.Fraction(7))' -s 'limit = 3'") == (
        0,
        "f: no entry holds\n"
        "  entry 0 (small): missed\n"
        "    x < limit: expected true, got false with x = Fraction(7, 1), limit = 3  (f.yaml:9)\n"
        "  entry 1 (flagged): missed\n"
        "    kwargs: expected limit + 1 (which was 4), got 0 of type int  (f.yaml:10)\n",
        "",
    )


def test_several_calls_with_any_kind_of_argument(cli):
    calls = ["f(*[x / 9])", "f(x, args=1, **dict(kwargs=4))"]
    out = cli(f"explain f.yaml '{calls[0]}' '{calls[1]}' -s 'limit = 3; x = fr.Fraction(7)'").out
    assert out.startswith(f"{calls[0]}\nf: entry 0 (small) holds\n")
    assert f"\n\n{calls[1]}\nf: entry 1 (flagged) holds\n" in out


def test_setup_runs_in_order_and_finds_modules_beside_it(cli):
    Path("scripts").mkdir()
    Path("scripts/explained_beside.py").write_text("BASE = 2")
    Path("explained_here.py").write_text("ONE = 1")
    Path("scripts/make.py").write_text(
        "from explained_beside import BASE\nfrom explained_here import ONE\n"
        "limit = BASE * factor\nif __name__ == '__main__':\n    raise SystemExit"
    )
    line = (
        "explain f.yaml 'f(x)' -s 'factor = 5' -f scripts/make.py -s 'x = fr.Fraction(limit-ONE)'"
    )
    assert cli(line).out.startswith("f: entry 0 (small) holds\n")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("'f(1)'", "the spec needs the externs limit\n  hint: define names with -s"),
        ("'f(y)' -s limit=1", "`f(y)` raised NameError: name 'y' is not defined\n  hint: "),
        ("'f()' -s limit=1", "`f()` raised TypeError: f() missing 1 required"),
        ("'g(1)'", "the spec has no frame `g`\n  hint: it has f\n"),
        ("'f(1'", "`f(1` is not a call of a frame\n  hint: write one such as 'f(x, *, "),
        ("f", "`f` is not a call of a frame"),
        ("'f(1)' -s 'limit ='", "`limit =` raised SyntaxError"),
        ("'f(1)' -s 'raise SystemExit(0)'", "`raise SystemExit(0)` raised SystemExit"),
        ("'f(1)' -s limit=None", "evaluating the spec's operands raised TypeError"),
        ("'f(1)' -f absent.py", "absent.py: No such file"),
    ],
)
def test_what_cannot_be_explained(cli, words, message):
    status, out, err = cli(f"explain f.yaml {words}")
    assert (status, out) == (2, "")
    assert err.startswith(f"error: {message}")


def test_an_object_that_only_the_setup_keeps_stays_alive(cli):
    Path("g.yaml").write_text("externs: it\nframes: {f: {signature: (x), guards: {x: {is: it}}}}")
    call = "'f(__import__(\"gc\").collect())'"
    assert "the very object it, got" in cli(f"explain g.yaml {call} -s 'it = set()'").out


@pytest.mark.parametrize("backend", ["python", "c"])
def test_the_function_of_a_generated_module_points_here(cli, python, write_spec, backend):
    write_spec()
    assert cli(f"build rows.yaml --backend {backend}").status == 0
    script = "import guardgen; from generated.rows import f; guardgen.explain(f, 1)"
    last_line = python("-c", script).err.splitlines()[-1]
    assert last_line.startswith("TypeError: cannot explain")
    assert "`guardgen explain SPEC CALL`" in last_line
