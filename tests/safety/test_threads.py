"""Threads change what other threads are checking, with a GIL or without."""

import random
import sys
import sysconfig
import threading
from concurrent.futures import ThreadPoolExecutor

import hazards
from children import output_of
from worlds import PLAIN, Model, World

IS_FREE_THREADED = bool(sysconfig.get_config_var("Py_GIL_DISABLED"))
# NumPy lets no thread read an array while another reshapes it, unless there is a GIL.
NAMES = [name for name in PLAIN.parts if not (IS_FREE_THREADED and name == "array")]


def report_the_gil():
    print(hazards.bind().check(hazards.model()), getattr(sys, "_is_gil_enabled", lambda: True)())


def test_gil_stays_as_it_was():
    assert output_of(report_the_gil) == ["0", str(not IS_FREE_THREADED)]


def test_changes_from_other_threads(eager_switching):
    world, is_done = World(PLAIN), threading.Event()
    changing, still = Model(world, PLAIN.parts), Model(world, PLAIN.parts)
    changes = [change for change in PLAIN.changes() if change[0] in NAMES]
    changes = [change for change in changes if "tokens" not in change[1]]  # which both share
    (guards,), current = world.bound, ["instance"]

    def change_everything():
        try:
            for name, statement, _ in random.Random(0).sample(changes, len(changes)):
                current[0] = name
                world.warm(name, changing, 5)
                changing.change(name, statement)
                changing.build(name)
        finally:
            is_done.set()

    def check():
        seen = set()
        while not (seen and is_done.is_set()):
            guard = getattr(guards, current[0])
            assert guard(changing.root) in (0, None)
            assert guards.whole(changing.root) in (0, 1, 2, 3)
            seen |= {guard(still.root), guards.whole(still.root)}
        return seen

    with ThreadPoolExecutor(3) as pool:
        checkers = [pool.submit(check) for _ in range(2)]
        pool.submit(change_everything).result()
    assert [checker.result() for checker in checkers] == [{0}, {0}]
    assert guards.whole(changing.root) == 0
