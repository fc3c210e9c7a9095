"""Files as people save them, files at the limits, and files that are damaged."""

import json
import random
import re
import sys

import pytest
import yaml
from spec_samples import (
    CHECKS_LINE,
    EVERYTHING,
    SAMPLES,
    assert_refused,
    problems_of,
    with_body,
    with_checks,
)

from guardgen.errors import SpecError
from guardgen.spec import limits
from guardgen.spec.load import load, loads

AS_DATA = yaml.safe_load(EVERYTHING)
SAVED = {
    "crlf": EVERYTHING.replace("\n", "\r\n").encode(),
    "cr": EVERYTHING.replace("\n", "\r").encode(),
    "bom": EVERYTHING.encode("utf-8-sig"),
    "utf-16-le": f"\ufeff{EVERYTHING}".encode("utf-16-le"),
    "utf-16-be": f"\ufeff{EVERYTHING}".encode("utf-16-be"),
    "markers": f"%YAML 1.2\n---\n{EVERYTHING}...\n".encode(),
    "trailing marker": f"{EVERYTHING}---\n".encode(),
    "comments": EVERYTHING.replace("\n", "  # why\n\n").encode(),
    "json": json.dumps(AS_DATA, separators=(",", ":")).encode(),
    "json with tabs": json.dumps(AS_DATA, indent="\t", ensure_ascii=False).encode(),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=list(SAVED))
def test_saved_another_way(tmp_path, content):
    (tmp_path / "spec.yaml").write_bytes(content)
    assert load(tmp_path / "spec.yaml") == loads(EVERYTHING)


@pytest.mark.parametrize("ensure_ascii", [True, False])
def test_json_strings_are_kept(ensure_ascii):
    name = "😀 \\ud83d\\ude00 \x7f \x85 \u2028 /"
    data = {"frames": {"f": {"signature": "()", "name": name}}}
    assert loads(json.dumps(data, ensure_ascii=ensure_ascii)).frames[0].entry_names == (name,)


def test_position_in_a_windows_file():
    text = "\ufeff" + with_body("guards:\n  x: {repr: é, equal: 1}").replace("\n", "\r\n")
    [problem] = problems_of(text.encode("utf-16-le"))
    assert (problem.at.line, problem.line[problem.at.column - 1 :]) == (5, "equal: 1}")


def test_text_that_yaml_cannot_hold():
    assert_refused("frames: {}\n# é".encode("latin-1"), 2, "not valid UTF-8", "save the file")
    assert_refused("frames: {}\n# é\0", 2, "U+0000")
    assert_refused("frames: {}\n# \ud800", 2, "U+D800")


@pytest.mark.parametrize("name", ["missing.yaml", ".", "nul\0"])
def test_unreadable_file(tmp_path, name):
    with pytest.raises(SpecError, match="cannot read the spec"):
        load(tmp_path / name)


def nested(entries=0, checks=0, data=0):
    inner = "{.a: " * checks + "{equals: " + "[" * data + "1" + "]" * data + "}" * (checks + 1)
    node = "{entries: [" * entries + "{guards: {x: " + inner + "}}" + "]}" * entries
    return "frames: {f: {signature: (x), " + node[1:] + "}"


@pytest.mark.parametrize("depths", [(64, 8, 8), (8, 64, 8), (8, 8, 100)])
def test_at_a_limit_on_depth(depths):
    spec = loads(nested(*depths))
    assert loads(spec.dumps()) == spec


def test_out_of_stack():
    def from_far_down(frames):
        return from_far_down(frames - 1) if frames else problems_of(nested(entries=64))

    [problem] = from_far_down(sys.getrecursionlimit() - 300)
    assert "nested too deeply" in problem.message


def test_past_a_limit_on_depth():
    assert_refused(nested(entries=65), 1, "entries are nested more than 64 deep")
    assert_refused(nested(checks=65), 1, "checks are nested more than 64 deep")
    assert_refused(nested(data=101), 1, "nested more than 100 deep")
    assert_refused("[" * 1_000_000, 1, "nested more than 400 deep")
    assert_refused("- " * 1_000_000, 1, "nested more than 400 deep")


@pytest.mark.parametrize(
    "text",
    ["x" + ".a" * 101, "x" + "+x" * 49_000, "x+" + "-" * 90_000 + "x", "(" * 5000 + ")" * 5000],
    ids=["attributes", "sum", "signs", "parentheses"],
)
def test_deep_expression(text):
    assert_refused(with_body(f"where: {text}"), 4, "nested")


def test_past_a_limit_on_size():
    assert_refused("#" * (limits.FILE_SIZE + 1), 1, "larger than 16 MiB")
    assert_refused(with_body("where: x" + "+x" * 60_000), 4, "longer than 100,000 characters")
    for number in ("9" * 5000, "0x" + "f" * 3900, "!py 0x" + "f" * 5000):
        assert_refused(with_checks(f"equals: {number}"), CHECKS_LINE, "more than 4,000 digits")


def test_too_many_problems():
    problems = problems_of(with_checks("in:\n" + "- 2**2\n" * 2000))
    assert len(problems) == limits.PROBLEMS + 1
    assert "too many problems" in problems[-1].message


def test_aliases_count_as_what_they_stand_for():
    def chain(count, copies):
        lines = (f"x-{n}: &a{n} [{f'*a{n - 1}, ' * copies}]" for n in range(1, count))
        return "x-0: &a0 a\n" + "\n".join(lines)

    assert_refused(chain(30, copies=10), 7, "more than 1,000,000 values")
    assert_refused(chain(500, copies=1), 401, "nested more than 400 deep")
    assert_refused("frames: &a\n  f: *a", 2, "inside the value that it stands for")


FRAGMENTS = [
    *"[]{}(),:-#&*!|>'\"\\\t\n ._~?%@`=\0é\u2028",
    *("!py ", "*small", "&small ", "<<: ", "- ", ": ", "...", "---\n", "null", "1e999", "-1", "{}"),
    *("[]", "lambda", "__value__", "rows", "each", "entries", "0x", "1j", "not ", '"\\ud800"'),
]


def damaged(rng):
    parts = re.findall(r"\w+|\s+|.", rng.choice(SAMPLES))
    for _ in range(rng.randint(1, 3)):
        words = [place for place, part in enumerate(parts) if part.isalnum()]
        place = rng.choice(words) if rng.random() < 0.7 else rng.randrange(len(parts))
        other = rng.choice([rng.choice(FRAGMENTS), parts[rng.choice(words)], ""])
        parts[place] = rng.choice([other, other, other + parts[place], parts[place] + other])
    return "".join(parts)


@pytest.mark.parametrize("seed", range(4))
def test_a_damaged_spec_loads_or_is_refused(seed):
    rng = random.Random(seed)
    for text in (damaged(rng) for _ in range(400)):
        try:
            spec = loads(text)
        except SpecError as error:
            assert all(problem.at and str(problem) for problem in error.problems), text
        else:
            assert loads(spec.dumps()) == spec, text
