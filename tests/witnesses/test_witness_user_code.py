"""Subtree functions repeat each other's reads, but user code runs as the evaluator runs it."""

import collections
import types

import pytest
import ways
from worlds import PADDING

# Each entry starts from its own padding, so that no two are merged.
SPEC = f"""
    x-padding: &padding {PADDING}
    frames:
      across_entries:
        signature: (x, mode)
        entries:
          - guards:
              x: {{.p0: *padding, .a.fresh.n: {{equals: 1}}, '.a["k"]': {{equals: 0}}}}
              mode: {{equals: 0}}
          - guards:
              x: {{.p1: *padding, .a.fresh.n: {{equals: 1}}, .a.broken: {{}}}}
          - guards:
              x: {{.p2: *padding, .a.broken: {{}}}}
          - where: ['x.a.fresh.n + x.a["k"] == mode - 1']
      aliases:
        signature: (x, mode)
        entries:
          - guards: {{x.p0: *padding}}
            distinct: [x.a.fresh, x.b.fresh]
            where: [mode == 0]
          - guards: {{x.p1: *padding}}
            where: [x.b.fresh is not x.a.fresh, mode == 1]
          - where: [mode == 2, x.a.fresh is not x.b.fresh]
      computed_keys:
        signature: (x, mode)
        entries:
          - guards:
              x.p0: *padding
              x.long: {{len: n}}
              x.longer: {{len: m}}
              x.a[n]: {{equals: 3000}}
              x.a[m]: {{equals: 4000}}
              mode: {{equals: 0}}
          - guards:
              x.p1: *padding
              x.long: {{len: n}}
              x.a[n]: {{equals: 3000}}
              mode: {{equals: 1}}
          - guards:
              x.a[mode + 5000]: {{equals: 5002}}
              x.p2: *padding
              x.longer: {{len: m}}
              x.b[m]: {{equals: 4000}}
      loop:
        signature: (x, mode)
        entries:
          - guards:
              x: {{.p0: *padding, .both: {{each: {{.ticket: {{equals: 0}}}}}}}}
          - guards:
              x: {{.p1: *padding, .both: {{len: 2}}}}
"""


class Logged:
    def __init__(self):
        self.log = collections.Counter()

    @property
    def fresh(self):
        self.log["fresh"] += 1
        return types.SimpleNamespace(n=1)

    @property
    def broken(self):
        self.log["broken"] += 1
        raise ValueError

    @property
    def ticket(self):
        self.log["ticket"] += 1
        return self.log["ticket"] - 1

    def __getitem__(self, key):
        self.log[repr(key)] += 1
        return 0 if key == "k" else int(str(key))  # not the key itself, which is to die


@pytest.fixture(scope="module")
def oracle():
    return ways.build("evaluator", SPEC)


@pytest.fixture(scope="module", params=["python", "c"])
def guards(request):
    return ways.build(request.param, SPEC)


@pytest.mark.parametrize("mode", range(4))
@pytest.mark.parametrize("frame", ["across_entries", "aliases", "computed_keys", "loop"])
def test_same_answer_and_no_more_user_code(oracle, guards, frame, mode):
    logged = Logged()
    x = types.SimpleNamespace(a=logged, b=logged, both=[logged, logged])
    x.p0 = x.p1 = x.p2 = [None] * 8
    x.long, x.longer = [0] * 3000, [0] * 4000
    answer, allowed = getattr(oracle, frame)(x, mode), logged.log.copy()
    for _ in range(30):
        logged.log.clear()
        assert getattr(guards, frame)(x, mode) == answer
        assert not logged.log - allowed
