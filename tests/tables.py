"""Many small cases in one spec, since each spec costs a run of the C compiler."""

import textwrap

import pytest


def one(checks, header=""):
    """A spec whose frame `f` applies the checks to its argument."""
    return f"{header}\nframes:\n{_frame('f', checks)}"


def _frame(name, checks):
    body = textwrap.indent(textwrap.dedent(checks).strip(), " " * 8)
    return f"  {name}:\n    signature: (x)\n    guards:\n      x:\n{body}\n"


def table_test(rows, header="", **externs):
    """A test of each row: checks, values that pass them, and values that do not."""
    if externs:
        header += f"\nexterns: [{', '.join(externs)}]"
    frames = "".join(_frame(f"row_{place}", row[0]) for place, row in enumerate(rows))
    built = {}

    @pytest.mark.parametrize("place", range(len(rows)), ids=[" ".join(r[0].split()) for r in rows])
    def test(build, place):
        if build not in built:
            built[build] = build(f"{header}\nframes:\n{frames}", **externs)
        guard, (_, hits, misses) = getattr(built[build], f"row_{place}"), rows[place]
        assert [guard(value) for value in hits] == [0] * len(hits)
        assert [guard(value) for value in misses] == [None] * len(misses)

    return test


def guards_fixture(text, **externs):
    """A fixture that builds the spec once for a module's tests."""
    return pytest.fixture(scope="module")(lambda build: build(text, **externs))
