import re
from pathlib import Path

import pytest

SPEC = """\
frames:
  f:
    signature: (x, n)
    entries:
      - guards:
          x.real: {equals: 1}
      - guards:
          x:
            .real: {equals: 2}
        where: n > 0
"""


@pytest.fixture(autouse=True)
def spec(project):
    Path("f.yaml").write_text(SPEC)


def rows(table):
    return [re.sub(r"\d+\.\d+", " | ", line).split() for line in table.splitlines()[2:]]


def test_it_ranks_guards_and_reads(cli):
    status, out, _ = cli("profile f.yaml 'f(1, 1)' 'f(2, 0)' 'f(two, 1)' -s 'two = 2' -n 5")
    head, costliest, failing, reads = out.split("\n\n")
    assert (status, head) == (0, "f\ncalls: 15, misses: 5")
    assert len(rows(costliest)) == 3
    assert rows(failing) == [
        ["15", "5", "10", "|", "x.real:", "equals", "(f.yaml:6)"],
        ["10", "5", "5", "|", "n", ">", "0:", "where", "(f.yaml:10)"],
    ]
    assert rows(reads) == [["15", "15", "0", "10", "|", "x.real"]]


def test_top_limits_each_table(cli):
    tables = cli("profile f.yaml 'f(2, 0)' --top 1").out.split("\n\n")[1:]
    assert [len(rows(table)) for table in tables] == [1, 1, 1]


@pytest.mark.parametrize(
    "arguments, message", [("'f(1)'", "raised TypeError"), ("'f(1, 1)' -n 0", "a positive whole")]
)
def test_bad_input_is_a_message(cli, arguments, message):
    status, _, err = cli(f"profile f.yaml {arguments}")
    assert status == 2 and message in err
