"""Random specs, values and mutations get the evaluator's answer from both back ends.

GUARDGEN_EXAMPLES sets the number of specs. Each has several frames, and costs one C build.
"""

import collections
import os
import sys

import pytest
import samples
import ways
from hypothesis import HealthCheck, given, note, settings
from hypothesis import strategies as st
from scenarios import Scenario, write_spec

import guardgen
from guardgen.emit import generate

EXAMPLES = int(os.environ.get("GUARDGEN_EXAMPLES", "15"))
SCENARIOS = st.builds(
    Scenario,
    seed=st.integers(0, 2**32),
    entries=st.integers(1, 14),
    depth=st.sampled_from([1, 2, 3, 0]),
    checks=st.integers(1, 4),
)


def observe(guard, args):
    """The answer, and the user code that ran."""
    samples.READS.clear()
    samples.HOOKS.clear()
    return guard(*args), collections.Counter(samples.READS), set(samples.HOOKS)


def reference_counts(args):
    unshared = (list, dict, set, samples.Spy, samples.Loud, samples.np.ndarray)
    return [sys.getrefcount(v) for _, v in samples.sources("", args) if isinstance(v, unshared)]


@settings(
    max_examples=EXAMPLES,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
@given(st.lists(SCENARIOS, min_size=6, max_size=6))
def test_same_answer_and_no_more_user_code(scenarios):
    text, calls = write_spec(scenarios)
    note(text)
    oracle = ways.build("evaluator", text, **samples.EXTERNS)
    built = {way: ways.build(way, text, **samples.EXTERNS) for way in ("python", "c")}
    for frame, arguments in calls.items():
        for args in arguments:
            answer, reads, hooks = observe(getattr(oracle, frame), args)
            counts = reference_counts(args)
            for way, guards in built.items():
                got, own_reads, own_hooks = observe(getattr(guards, frame), args)
                assert got == answer, (way, frame, list(samples.sources("args", args)))
                assert not own_reads - reads, (way, frame, args)
                assert own_hooks <= hooks, (way, frame, args)
                assert reference_counts(args) == counts, (way, frame, args)


def test_scenarios_reach_later_entries_misses_and_switches():
    text, calls = write_spec([Scenario(seed, 8, 2, 3) for seed in range(20)])
    oracle = ways.build("evaluator", text, **samples.EXTERNS)
    answers = [getattr(oracle, frame)(*args) for frame, each in calls.items() for args in each]
    assert sum(map(bool, answers)) > len(answers) / 6
    assert answers.count(None) > len(answers) / 6
    with pytest.warns(guardgen.UnreachableEntryWarning):
        sources = generate(guardgen.loads(text), module="guards", backend="c", origin="guards.yaml")
    assert sources.files["guards.c"].count("switch (") >= 3
