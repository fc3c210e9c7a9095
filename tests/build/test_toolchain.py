import shutil
import sys
import sysconfig

import pytest

from guardgen.build.cache import compile_extension, load_extension
from guardgen.build.toolchain import mark_of, recipe_for
from guardgen.errors import BuildError

pytestmark = pytest.mark.usefixtures("cache")


def test_cc_chooses_the_compiler_and_its_first_words(c_sources, monkeypatch):
    monkeypatch.setenv("CC", "gcc -Wall -Wextra -Werror -DCHOSEN=42")
    assert load_extension(c_sources("CHOSEN")).answer == 42


def test_cflags_are_split_like_a_shell_and_come_last(c_sources, monkeypatch):
    monkeypatch.setenv("CFLAGS", "'-DSUM=(40 + 2)' -UNDEBUG")
    sources = c_sources("SUM", prelude="#ifdef NDEBUG\n#error\n#endif")
    assert load_extension(sources).answer == 42


def test_ldflags_reach_the_linker(c_sources, monkeypatch):
    monkeypatch.setenv("LDFLAGS", "-lno_such_library")
    with pytest.raises(BuildError, match=r"(?s)could not link guards:.*no_such_library"):
        load_extension(c_sources(1))


def test_unbalanced_quote_in_flags(c_sources, monkeypatch):
    monkeypatch.setenv("CFLAGS", "-DA='b")
    with pytest.raises(BuildError, match="could not read CFLAGS"):
        load_extension(c_sources(1))


def test_failed_compile_gives_the_compilers_words(c_sources):
    with pytest.raises(BuildError, match=r"(?s)compile guards\.c:.*guards\.c:6.*undeclared"):
        load_extension(c_sources("nowhere"))


def test_unloadable_extension(c_sources):
    with pytest.raises(BuildError, match=r"could not load .*absent"):
        load_extension(c_sources("absent", prelude="extern int absent;"))


def test_output_is_reproducible_and_marked(c_sources):
    sources = c_sources(1)
    binary = compile_extension(sources)
    assert binary == recipe_for(sources).run({})
    assert mark_of(sources).encode() in binary


def test_numpy_headers(c_sources):
    prelude = "#include <numpy/ndarraytypes.h>"
    assert load_extension(c_sources("NPY_BOOL", prelude=prelude, libraries=["numpy"])).answer == 0


def test_missing_compiler(c_sources, monkeypatch, tmp_path):
    monkeypatch.setenv("CC", "no-such-cc -O1")
    with pytest.raises(BuildError, match=r"(?s)CC names `no-such-cc`.*install gcc or clang"):
        load_extension(c_sources(1))
    monkeypatch.delenv("CC")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(BuildError, match=r"(?s)needs a C compiler.*install gcc or clang"):
        load_extension(c_sources(1))


def test_cc_stands_in_for_the_compiler_that_built_python(c_sources, monkeypatch):
    monkeypatch.delenv("CC", raising=False)
    monkeypatch.setitem(sysconfig.get_config_vars(), "CC", "x86_64-elsewhere-gcc -pthread")
    assert recipe_for(c_sources(1)).module.compiler.command == (shutil.which("cc"),)


def test_missing_python_headers(c_sources, monkeypatch, tmp_path):
    monkeypatch.setattr(sysconfig, "get_path", lambda name: str(tmp_path))
    with pytest.raises(BuildError, match=r"(?s)needs Python\.h.*apt install python3\.\d+-dev"):
        load_extension(c_sources(1))


@pytest.mark.parametrize("library", ["numpy", "torch"])
def test_missing_library(c_sources, monkeypatch, library):
    monkeypatch.setitem(sys.modules, library, None)
    sources = c_sources(1, shared={"guardgen_torch.cpp": ""}, libraries=[library])
    with pytest.raises(BuildError, match=f"pip install {library}"):
        load_extension(sources)
