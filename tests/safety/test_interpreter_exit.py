"""Guards that are called, and released, while an interpreter shuts down."""

import _testcapi
import atexit
import builtins
import os
import threading

import hazards
from children import output_of
from worlds import sources_of

import guardgen
from guardgen.build.cache import load_extension


class LastWords:
    def __init__(self, name):
        self.name, self.guard, self.x = name, hazards.bind().check, hazards.model()
        assert [self.guard(self.x) for _ in range(5)] == [0] * 5

    def __del__(self, write=os.write):
        answers = {self.guard(self.x), self.guard(self.x), self.guard(None)}
        write(1, self.name if answers <= {0, None} else b"wrong ")


def leave_guards_behind():
    hazards.kept = LastWords(b"global ")
    hazards.Plain.kept = LastWords(b"class ")
    builtins.kept = LastWords(b"builtin ")
    cycle = LastWords(b"cycle ")
    cycle.itself = cycle
    atexit.register(LastWords(b"atexit ").__del__)


def leave_a_thread_running():
    guard, x, started = hazards.bind().check, hazards.model(), threading.Event()

    def spin():
        while True:
            guard(x)
            started.set()

    threading.Thread(target=spin, daemon=True).start()
    started.wait()
    print(guard(x))


def import_in_a_second_interpreter():
    module = load_extension(sources_of(guardgen.loads("frames: {f: {signature: ()}}")))
    script = f"""if True:
        import importlib.util, os
        spec = importlib.util.spec_from_file_location("guards", {module.__file__!r})
        try:
            spec.loader.exec_module(importlib.util.module_from_spec(spec))
        except ImportError:
            os.write(1, b"refused")
    """
    _testcapi.run_in_subinterp(script)


def test_calls_from_finalizers():
    said = output_of(leave_guards_behind)
    assert {"cycle", "atexit"} <= set(said) <= {"cycle", "atexit", "global", "class", "builtin"}


def test_daemon_thread_inside_a_call():
    assert output_of(leave_a_thread_running) == ["0"]


def test_second_interpreter_is_refused():
    assert output_of(import_in_a_second_interpreter) == ["refused"]
