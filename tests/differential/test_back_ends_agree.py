"""Random specs, values and mutations get the evaluator's answer from both back ends.

GUARDGEN_EXAMPLES sets the number of specs. Each has several frames, and costs one C build.
"""

import collections
import itertools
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
from guardgen.runtime.equality import equal
from guardgen.runtime.snapshots import freeze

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
KEYED = st.builds(
    Scenario,
    seed=SEEDS,
    entries=st.integers(1, 7),
    depth=st.sampled_from([1, 2, 0]),
    checks=st.integers(1, 4),
    has_results=st.just(True),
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


def random_run(first, strategy, compare, share=1):
    @seed(first)
    @settings(
        max_examples=-(-min(BATCH, EXAMPLES - first) // share),
        phases=[Phase.generate],  # a seed does not shrink, and each try costs a build
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(strategy)
    def run(scenarios):
        compare(scenarios)

    run()


@pytest.mark.parametrize("first", range(0, EXAMPLES, BATCH))
def test_same_answer_and_no_more_user_code(first):
    random_run(first, st.tuples(*[SMALL] * 4, *[LARGE] * 2), compare)


@pytest.mark.parametrize("first", range(0, EXAMPLES, BATCH))
def test_same_results_keys_and_reasons(first):
    random_run(first, st.tuples(*[KEYED] * 4), compare_results, share=3)


def outcome(function, args):
    """A snapshot of what the call returns, or the class and text of its error."""
    try:
        return freeze(function(*args)), None
    except (LookupError, TypeError) as error:
        return type(error), str(error)


def compare_results(scenarios):
    text, calls = write_spec(scenarios)
    note(text)
    built = [ways.build(way, text, **samples.EXTERNS) for way in ("evaluator", "python", "c")]
    for frame, arguments in calls.items():
        functions = [getattr(guards, frame) for guards in built]
        launches = [guards.dispatch(frame, make=numbering()) for guards in built]
        targets = {name: numbered(n) for n, name in enumerate(built[1].ENTRIES[frame])}
        joined, keys = built[1].dispatch(frame, targets, on_miss=numbered(None)), []
        for args in arguments:
            explanation = guardgen.explain(functions[0], *args)
            counts = reference_counts(args)
            assert joined(*args) == explanation.entry, (frame, args)
            for guard in functions[1:]:
                assert is_same(guard(*args), functions[0](*args)), (frame, args)
            assert reference_counts(args) == counts, (frame, args)
            first, *others = (outcome(launch, args) for launch in launches * 2)
            assert others == [first] * len(others), (frame, args)
            if explanation.entry is None:
                check_reasons(explanation, first[1])
            elif first[1] is None:  # the key's number is that of the first one to equal it
                key = functions[0](*args)
                keys += [freeze(key)] * (not any(equal(key, known) for known in keys))
                assert equal(key, keys[first[0]]), (frame, args)
                assert not any(equal(key, known) for known in keys[: first[0]])


def is_same(one, other):
    try:
        return equal(one, freeze(other))
    except TypeError:  # it has an object that only its identity can tell
        return one is other or (type(one) is tuple and all(map(is_same, one, other)))


def numbered(number):
    return lambda x, y, z: number


def numbering():
    numbers = itertools.count()
    return lambda key: numbered(next(numbers))


def check_reasons(explanation, error):
    """The rows that word an error blame what the evaluator does."""
    assert "tried again" not in error
    for reason in explanation.reasons:
        source = re.sub(r"^len\((.*)\)$|^(.*)\.(?:shape|strides)\[-?\d+\]$", r"\1\2", reason.source)
        words = [reason.message] if reason.message else [f": {reason.source}: ", f": {source}: "]
        assert any(each in error for each in words), (reason, error)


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
