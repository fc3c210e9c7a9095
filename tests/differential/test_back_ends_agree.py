"""Random specs, values and mutations get the evaluator's answer from both back ends.

GUARDGEN_EXAMPLES sets the number of specs. Each has several frames, and costs one C build.
"""

import collections
import os
import re
import sys
import warnings

import pytest
import samples
import ways
from hypothesis import HealthCheck, Phase, given, note, seed, settings
from hypothesis import strategies as st
from scenarios import Scenario, write_spec
from worlds import sources_of

import guardgen

EXAMPLES = int(os.environ.get("GUARDGEN_EXAMPLES", "12"))
BATCH = 50  # the specs in one test, so that a long run can be shared among processes
REPEATS = 20  # the calls that give a witness time to be recorded, and then to answer
SEEDS = st.integers(0, 2**32)
SMALL = st.builds(
    Scenario,
    seed=SEEDS,
    entries=st.integers(1, 14),
    depth=st.sampled_from([1, 2, 3, 0]),
    checks=st.integers(1, 4),
)
LARGE = st.builds(
    Scenario,
    seed=SEEDS,
    entries=st.integers(1, 3),
    depth=st.sampled_from([1, 0]),
    checks=st.integers(1, 2),
    has_model=st.just(True),
)


def observe(guard, args):
    """The answer, and the user code that ran."""
    samples.READS.clear()
    samples.HOOKS.clear()
    return guard(*args), collections.Counter(samples.READS), set(samples.HOOKS)


def reference_counts(args):
    unshared = (list, dict, set, samples.Spy, samples.Loud, samples.np.ndarray)
    return [sys.getrefcount(v) for _, v in samples.sources("", args) if isinstance(v, unshared)]


@pytest.mark.parametrize("first", range(0, EXAMPLES, BATCH))
def test_same_answer_and_no_more_user_code(first):
    @seed(first)
    @settings(
        max_examples=min(BATCH, EXAMPLES - first),
        phases=[Phase.generate],  # a seed does not shrink, and each try costs a build
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(st.tuples(*[SMALL] * 4, *[LARGE] * 2))
    def run(scenarios):
        compare(scenarios)

    run()


def compare(scenarios):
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
            guard = getattr(built["c"], frame)
            assert {guard(*args) for _ in range(REPEATS)} == {answer}, (frame, args)


def test_scenarios_reach_later_entries_misses_and_switches():
    text, calls = write_spec([Scenario(number, 8, 2, 3) for number in range(20)])
    oracle = ways.build("evaluator", text, **samples.EXTERNS)
    answers = [getattr(oracle, frame)(*args) for frame, each in calls.items() for args in each]
    assert sum(map(bool, answers)) > len(answers) / 6
    assert answers.count(None) > len(answers) / 6
    with pytest.warns(guardgen.UnreachableEntryWarning):
        sources = sources_of(guardgen.loads(text))
    assert sources.files["guards.c"].count("switch (") >= 3


@pytest.mark.filterwarnings("ignore::guardgen.UnreachableEntryWarning")
def test_scenarios_reach_searches_and_sets():
    text, _ = write_spec([Scenario(number, 14, 1, 2) for number in (39, 51, 65)])
    sources = ways.generate(guardgen.loads(text), module="m", backend="python", origin="m")
    assert all(words in sources.files["m.py"] for words in ("_held_places(", "_frozen_finder("))
    assert re.search(r"in \{\(\d, ", sources.files["m.py"])


def test_scenarios_with_a_model_hit_miss_and_reach_witnesses():
    text, calls = write_spec([Scenario(number, 2, 1, 1, has_model=True) for number in range(10)])
    oracle = ways.build("evaluator", text, **samples.EXTERNS)
    answers = [getattr(oracle, frame)(*args) for frame, each in calls.items() for args in each]
    assert len(answers) / 5 < answers.count(None) < len(answers) * 4 / 5
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", guardgen.UnreachableEntryWarning)
        source = sources_of(guardgen.loads(text)).files["guards.c"]
    assert source.count(".subtree_reads = ") >= 8
    assert source.count("gg_witnessed(") >= 20
