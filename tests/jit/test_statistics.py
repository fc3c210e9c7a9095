from types import SimpleNamespace

from specialising import baking, compiles, specialised

RATE = 2


def tallies(statistics):
    return {str(key): (t.calls, t.passes, t.failures) for key, t in statistics.guards.items()}


def first_sources(guards, count):
    return [guard.source.text for guard in guards.node.guards[:count]]


def test_guards_and_reads_are_counted_only_while_profiling():
    kernel = specialised(lambda n, flag: n * RATE, baking)
    kernel(1, None)
    with kernel.cache.profile() as statistics:
        assert [kernel(n, flag) for n, flag in [(1, None), (1, True), (1, True)]] == [2, 2, 2]
    kernel(1, None)
    assert (statistics.calls, statistics.misses) == (3, 1)
    assert tallies(statistics)["n: equals"] == (4, 4, 0)
    assert tallies(statistics)["G['RATE']: equals"] == (2, 2, 0)
    assert sum(t.failures for t in statistics.guards.values()) == 2
    read = statistics.reads["G['RATE']"]
    assert (read.calls, read.failures) == (2, 0) and read.seconds > 0
    assert "Most failing guards" in str(statistics)


def test_a_read_that_entries_share_is_counted_as_cached():
    kernel = specialised(lambda items: None)
    kernel([[1]])
    kernel([[2]])
    with kernel.cache.profile() as statistics:
        kernel([[2]])
    read = statistics.reads["items[0]"]
    assert read.calls == 1 and read.cached > 0


def test_the_guard_that_fails_most_moves_to_the_front():
    kernel = specialised(lambda a, b, state: state.mode, baking)
    calls = [(1, 2, SimpleNamespace(size=3, mode=mode)) for mode in "xyz"]
    with kernel.cache.profile() as statistics:
        assert [kernel(*call) for call in calls] == ["x", "y", "z"]
    kernel.cache.reorder(statistics)
    expected = ["state", "state.__dict__['mode']", "a", "b"]
    assert first_sources(kernel.cache.entries[0], 4) == expected
    assert kernel.cache.warm() and [kernel(*call) for call in calls] == ["x", "y", "z"]
    assert kernel.cache.compiles == 3 and compiles(kernel, 0, *calls[0][1:])


def test_a_guard_that_runs_user_code_stays_where_it_is():
    def also(builder):
        builder.arguments["b"].apply(lambda b: b % 2).guard()

    kernel = specialised(lambda a, b: None, mutable="b", also=also)
    with kernel.cache.profile() as statistics:
        for b in (0, 1, 1, 1):
            kernel(1, b)
    kernel.cache.reorder(statistics)
    assert first_sources(kernel.cache.entries[0], 2) == ["a", "b"]
