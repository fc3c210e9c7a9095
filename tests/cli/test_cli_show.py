import html
import json
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SPEC = """\
frames:
  pick:
    signature: (mode, x)
    entries:
      - {name: a, guards: {x.size: {len: 2}, mode: {in: [1, 2]}}}
      - {name: b, guards: {x.size: {len: 2}, mode: {equals: 3}}}
      - {name: c, guards: {x.size: {len: 2}, mode: {equals: 4}}}
      - {name: d, guards: {x.size: {len: 2}, mode: {equals: 5}}, where: x.ready}
      - {name: rest}
  never: {signature: (), entries: []}
"""
NAME = 'a"]; b -> c \\l\\N &amp; <b>x</b> `*_y_*` #35; %% $$z$$ größe\n\0\x1b[31m\\'
SHOWN = NAME.replace("\n", "\\n").replace("\0", "\\x00").replace("\x1b", "\\x1b")


@pytest.fixture
def show(cli):
    def run(frame, options=""):
        frames = {"f": {"signature": "(x, y)", **frame}}
        Path("f.yaml").write_text(json.dumps({"externs": "G", "frames": frames}))
        status, out, err = cli(f"show f.yaml {options}")
        assert (status, err) == (0, "")
        return out

    return run


def test_shared_tests_come_once_and_constants_are_looked_up(cli):
    Path("f.yaml").write_text(SPEC)
    assert cli("show f.yaml").out.splitlines() == [
        "pick(mode, x)",
        "  try in turn:",
        "  ├─ len(x.size) == 2",
        "  │  type(mode) is int",
        "  │  look up mode:",
        "  │  ├─ case 1",
        "  │  │  case 2",
        "  │  │  => entry 0 (a)",
        "  │  ├─ case 3",
        "  │  │  => entry 1 (b)",
        "  │  ├─ case 4",
        "  │  │  => entry 2 (c)",
        "  │  └─ case 5",
        "  │     x.ready",
        "  │     => entry 3 (d)",
        "  └─ => entry 4 (rest)",
        "",
        "never()",
        "  => no entry",
    ]
    assert cli("show f.yaml never") == (0, "never()\n  => no entry\n", "")
    assert cli("show f.yaml nevr").err.startswith("error: the spec has no frame `nevr`")


@pytest.mark.parametrize(
    "condition",
    [
        "(x + 1) * (-y) > x ** (-2)",
        "x.f(1, key=y)[0] not in (y,)",
        "1 < x <= y",
        "(x and y) or (x is not None and not y)",
        "[x, {y}] != {'a': x or y}",
        "(x if y else 0) is G",
        "not (x < y)",
    ],
)
def test_a_condition_reads_as_python(show, condition):
    assert show({"where": condition}).splitlines()[1] == f"  {condition}"


@pytest.mark.parametrize(
    ("checks", "lines"),
    [
        ({".a": {}}, ["x.a can be read"]),
        ({"is": "G['a']", "is_not": None}, ["x is once(G['a'])", "x is not None"]),
        ({"equals": [0] * 13}, [f"x strictly equals {[0] * 13}"]),
        ({"no_attr": "b"}, ["x.b is absent"]),
        (
            {"equals": {"a": None}},
            ["type(x) is dict", "x has exactly the keys ('a',)", "x['a'] is None"],
        ),
        ({"lacks": "a"}, ["x is no iterator", "'a' not in x"]),
        (
            {"numpy": {"dtype": ["int8", "bool"], "contiguous": False}},
            ["x is a numpy array", "x.dtype in {bool, int8}", "x is not contiguous"],
        ),
        (
            {"len": "n", "each": {"len": "n", "each": {}}},
            [
                "len(x) can be read",
                "for each item of x:",
                "  len(x[*]) == len(x)",
                "  for each item of x[*]:",
                "    anything",
            ],
        ),
        (
            {"any_of": [{"is": None}, {"len": 1, "truthy": False}]},
            ["any of:", "- x is None", "- len(x) == 1", "  not x"],
        ),
    ],
)
def test_checks_in_words(show, checks, lines):
    assert [line[2:] for line in show({"guards": {"x": checks}}).splitlines()[1:-1]] == lines


def test_a_name_cannot_steer_the_terminal(show):
    assert show({"name": NAME}) == f"f(x, y)\n  => entry 0 ({SHOWN})\n"


def test_a_terminal_without_unicode(python, monkeypatch):
    Path("f.yaml").write_text(SPEC)
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    assert "\n  |  `- case 5\n" in python("-m", "guardgen", "show", "f.yaml").out


def test_graphviz(show):
    out = show({"entries": [{"name": NAME, "where": "x"}, {}]}, "--format dot")
    string = r'"((?:[^"\\]|\\.)*)\\l"'
    lines = [html.unescape(re.sub(r"\\(.)", r"\1", s)) for s in re.findall(string, out)]
    assert lines == [
        "f(x, y)",
        "try in turn:",
        "x",
        f"=> entry 0 ({SHOWN})",
        "=> entry 1 (entry_1)",
    ]
    assert re.findall(r".* -> .*", re.sub(string, "", out)) == [
        "  box1 -> box1_1 [label=1];",
        "  box1 -> box1_2 [label=2];",
    ]


def test_mermaid(show):
    out = show({"entries": [{"name": NAME, "where": "x"}, {}]}, "--format mermaid")
    assert out.startswith('flowchart LR\n  box1["f(x, y)<br>try in turn#58;"]\n')
    assert out.endswith("  box1 -->|2| box1_2\n")
    (label,) = re.findall(r'box1_1\("x<br>(.*)"\)', out)
    assert re.fullmatch(r"([\w ()=]|#\d+;)*", label)
    assert re.sub(r"#(\d+);", lambda code: chr(int(code[1])), label) == f"=> entry 0 ({SHOWN})"


def test_results_messages_and_copies_are_shown(cli):
    lines = cli(f"show '{ROOT}/examples/attention.yaml'").out.splitlines()
    assert lines[0].endswith("which raises ValueError on a miss")
    assert lines[1].endswith("among {groups} groups' if heads % groups == 0 fails")
    assert "  - bias is None" in lines
    assert sum("returns (" in line and "q.dtype, causal" in line for line in lines) == 3
