import os
import pickle
import shutil
import signal
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy
import pytest

from guardgen.build import store
from guardgen.build.cache import compile_extension, load_extension
from guardgen.build.digest import digest_of
from guardgen.build.order import Order
from guardgen.build.toolchain import recipe_for
from guardgen.errors import BuildError

pytestmark = pytest.mark.usefixtures("cache")

LOAD = """
import pickle, sys
from guardgen.build.cache import load_extension
print(load_extension(pickle.loads(bytes.fromhex(sys.argv[1]))).answer)
"""


def start_loading(sources):
    command = [sys.executable, "-c", LOAD, pickle.dumps(sources).hex()]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def put(name, data):
    return store.fetch(digest_of(name), ".so", lambda: data, lambda path: path)


@pytest.fixture
def wrapper(tmp_path, monkeypatch):
    """CC is a script that notes each run, and then runs the real compiler."""
    script = tmp_path / "noting-cc"
    script.write_text(f'#!/bin/sh\necho >> "{tmp_path}/runs"\neval "$FIRST"\nexec cc "$@"\n')
    script.chmod(0o700)
    monkeypatch.setenv("CC", str(script))
    return script


def builds(wrapper):
    return len(wrapper.with_name("runs").read_text()) / 2  # a compile and a link


def test_a_hit_runs_no_compiler_and_gives_a_new_module(c_sources, wrapper):
    first, second = load_extension(c_sources(7)), load_extension(c_sources(7))
    assert (first.answer, second.answer, builds(wrapper)) == (7, 7, 1)
    assert first is not second
    assert "guards" not in sys.modules


def test_modules_of_one_name_stay_apart(c_sources):
    assert [load_extension(c_sources(answer)).answer for answer in (1, 2, 1)] == [1, 2, 1]


def test_errors_from_starting_the_module_come_through(c_sources):
    sources = c_sources('({ if (!PyImport_ImportModule("no_such_module")) return -1; 0; })')
    with pytest.raises(ModuleNotFoundError, match="no_such_module"):
        load_extension(sources)


def test_the_key_covers_what_affects_the_binary(c_sources, wrapper, monkeypatch):
    sources = c_sources(1, libraries=["numpy"])
    changes = [
        lambda: None,
        lambda: sources.files.update({"guards.c": sources.files["guards.c"] + "\n"}),
        lambda: sources.files.update({"guardgen.h": ""}),
        lambda: wrapper.write_text(wrapper.read_text() + "# upgraded\n"),
        lambda: monkeypatch.setenv("CC", "cc"),
        lambda: monkeypatch.setenv("CFLAGS", "-O1"),
        lambda: monkeypatch.setenv("LDFLAGS", "-lm"),
        lambda: monkeypatch.setenv("CPATH", "elsewhere"),
        lambda: monkeypatch.setattr(sys, "version", "3.99.0"),
        lambda: monkeypatch.setattr(numpy, "__version__", "99.0"),
    ]
    keys = set()
    for change in changes:
        change()
        keys.add(Order.of_sources(sources).key())
    assert len(keys) == len(changes)


def test_the_key_follows_an_upgrade_of_torch_in_place(c_sources, tmp_path, monkeypatch):
    torch = tmp_path / "site" / "torch"
    (torch / "include" / "c10").mkdir(parents=True)
    (torch / "__init__.py").write_text("raise AssertionError('imported')")
    monkeypatch.syspath_prepend(torch.parent)
    monkeypatch.delitem(sys.modules, "torch", raising=False)
    sources = c_sources(1, shared={"guardgen_torch.cpp": ""}, libraries=["torch"])
    keys = set()
    for version, commit in [("2.13.0", "a"), ("2.13.0", "b"), ("2.14.0", "b")]:
        (torch / "version.py").write_text(f"__version__ = {version!r}\ngit_version = {commit!r}")
        recipe = recipe_for(sources)
        keys |= {Order.of_sources(sources).key(), recipe.shared["guardgen_torch.o"].key()}
    assert len(keys) == 6


def test_threads_and_processes_share_one_build(c_sources, wrapper):
    sources = c_sources(5)
    processes = [start_loading(sources) for _ in range(3)]
    with ThreadPoolExecutor(4) as pool:
        assert [module.answer for module in pool.map(load_extension, [sources] * 4)] == [5] * 4
    assert [process.communicate()[0] for process in processes] == ["5\n"] * 3
    assert builds(wrapper) == 1


def test_a_killed_build_does_no_harm_and_is_swept_up(
    c_sources, cache, wrapper, monkeypatch, tmp_path
):
    (scratch := tmp_path / "scratch").mkdir()
    with monkeypatch.context() as patch:
        patch.setenv("FIRST", "touch $TMPDIR/pass.s; kill -KILL $PPID; exit 1")
        patch.setenv("TMPDIR", str(scratch))
        with start_loading(c_sources(3)) as process:
            assert process.wait() == -signal.SIGKILL
    assert (list(scratch.iterdir()), len(list(cache.rglob("pass.s")))) == ([], 1)
    assert load_extension(c_sources(3)).answer == 3
    assert list(cache.glob("building/*")) == []


@pytest.mark.parametrize("size", [0, 5000])
def test_a_truncated_file_is_rebuilt(c_sources, cache, size):
    compile_extension(c_sources(4))
    (entry,) = cache.glob("*/*.so")
    os.truncate(entry, size)
    assert load_extension(c_sources(4)).answer == 4


def test_a_full_disk_leaves_nothing_behind(cache, disk_full):
    with disk_full(), pytest.raises(BuildError, match="could not build into the cache"):
        put("big", bytes(10**7))
    assert [path.suffix for path in cache.glob("*/*") if path.suffix != ".lock"] == []
    assert put("big", b"again").read_bytes() == b"again"


def test_an_entry_evicted_just_before_its_use_is_rebuilt(cache):
    put("entry", b"old")
    evictions = [lambda: shutil.rmtree(cache / digest_of("entry")[:2])]

    def use(path):
        if evictions:
            evictions.pop()()
        return path.read_bytes()

    assert store.fetch(digest_of("entry"), ".so", lambda: b"new", use) == b"new"


def test_the_least_recently_used_are_evicted(cache, monkeypatch):
    monkeypatch.setattr(store, "MAX_BYTES", 300)
    paths = [put(number, bytes(100)) for number in range(3)]
    unrelated = paths[0].with_name("notes.txt")
    unrelated.write_bytes(bytes(1000))
    for age, path in enumerate([unrelated, *paths]):
        os.utime(path, (age, age))
    put(0, b"unused")
    paths.append(put(3, bytes(100)))
    assert [path.exists() for path in paths] == [True, False, True, True]
    assert unrelated.exists()


def test_the_cache_is_private(cache):
    entry = put("entry", b"")
    assert {stat.S_IMODE(folder.stat().st_mode) for folder in (cache, entry.parent)} == {0o700}


@pytest.mark.parametrize("mode", [0o770, 0o707, 0o1777])
def test_a_folder_that_others_can_write_is_refused(cache, mode):
    put("entry", b"")
    cache.chmod(mode)
    with pytest.raises(BuildError, match=r"(?s)other users can write.*GUARDGEN_CACHE_DIR"):
        put("entry", b"")


def test_another_users_folder_is_refused(cache, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: cache.stat().st_uid + 1)
    with pytest.raises(BuildError, match="belongs to another user"):
        put("entry", b"")


def test_a_file_in_place_of_the_cache(cache):
    cache.touch()
    with pytest.raises(BuildError, match="GUARDGEN_CACHE_DIR"):
        put("entry", b"")


def test_the_default_is_the_users_cache_folder(monkeypatch, tmp_path):
    monkeypatch.delenv("GUARDGEN_CACHE_DIR")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert put("entry", b"").is_relative_to(tmp_path / "guardgen")
