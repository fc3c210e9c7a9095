import gc
from concurrent.futures import ThreadPoolExecutor

import pytest

import guardgen
from guardgen.gc_pause import collector_paused


def test_the_collector_runs_again_after_a_build_and_after_an_error():
    guardgen.compile(guardgen.loads("frames: {f: {signature: (x)}}"))
    with pytest.raises(guardgen.SpecError):
        guardgen.loads("frames: 1")
    assert gc.isenabled()


def test_a_collector_that_the_program_turned_off_stays_off():
    gc.disable()
    try:
        guardgen.loads("frames: {f: {signature: (x)}}")
        assert not gc.isenabled()
    finally:
        gc.enable()


def test_a_background_thread_leaves_the_collector_alone():
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(collector_paused()(gc.isenabled)).result()
