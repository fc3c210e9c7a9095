"""A build whose headers are patched to count subtree runs, and to leave out one kind of note."""

import contextlib
import ctypes
import dataclasses
import re
import sys
import sysconfig

from worlds import answers_around

from guardgen.build.cache import load_extension

HAS_WITNESSES = sys.version_info >= (3, 11) and not sysconfig.get_config_var("Py_GIL_DISABLED")

_STATE = """
__attribute__((visibility("default"))) long gg_test_runs;
__attribute__((visibility("default"))) char gg_test_left_out[64];
#define GG_LEFT_OUT(text) (*gg_test_left_out && strstr(text, gg_test_left_out))
#define GG_NOTE(cx, field) (GG_LEFT_OUT("GG_NOTE " #field) ? (void)0 : GG_REAL_NOTE(cx, field))
"""
# What each of these functions gives when it is left out.
_FUNCTIONS = {
    "gg_spoil": "",
    "gg_note_version": "true",
    "gg_note_span": "",
    "gg_note_items": "",
    "gg_note_trait": "",
    "gg_note_tensor": "",
}


def _replaced_once(pattern, replacement, text):
    text, count = re.subn(pattern, replacement, text, flags=re.MULTILINE)
    assert count == 1, f"the headers have changed: {pattern} matches {count} times"
    return text


def _starting_with(statement, function, text):
    return _replaced_once(rf"^{function}\([^;{{]*\)\n{{", rf"\g<0> {statement}", text)


class Instrumented:
    def __init__(self, sources):
        files = dict(sources.files)
        self._headers = "".join(text for name, text in files.items() if name.endswith(".h"))
        for function, result in _FUNCTIONS.items():
            name = "guardgen_torch.h" if function == "gg_note_tensor" else "guardgen.h"
            if name in files:
                leave = f'if (GG_LEFT_OUT("{function}")) return {result};'
                files[name] = _starting_with(leave, function, files[name])
        header = _starting_with("gg_test_runs++;", "gg_subtree", files["guardgen.h"])
        header = _replaced_once(r"^#define GG_NOTE\(", "#define GG_REAL_NOTE(", header)
        files["guardgen.h"] = _replaced_once(r"^#define GG_IS_NOTING", _STATE + r"\g<0>", header)
        self.module = load_extension(dataclasses.replace(sources, files=files))
        library = ctypes.CDLL(self.module.__file__)
        self._runs = ctypes.c_long.in_dll(library, "gg_test_runs")
        self._left_out = (ctypes.c_char * 64).in_dll(library, "gg_test_left_out")

    def runs_in(self, action):
        """How many subtree functions ran, rather than being answered for by a witness."""
        self._runs.value = 0
        action()
        return self._runs.value

    @contextlib.contextmanager
    def without(self, kind):
        """Leave out a function's notes, or those of each field whose text contains `kind`."""
        fields = re.findall(r"GG_NOTE\((.*)", self._headers)
        is_known = kind in _FUNCTIONS or any(kind in field for field in fields)
        assert is_known, f"the headers have changed: nothing notes {kind}"
        self._left_out.value = kind.encode()
        try:
            yield
        finally:
            self._left_out.value = b""

    def misses_a_change(self, catalogue, name, without):
        """Whether some change to the part gives a false hit once a kind of note is left out."""
        with self.without(without):
            return any(
                answers_around(catalogue, name, change, self.module)[1] == {0}
                for _ in range(8)  # whether an address is used again is up to the allocator
                for change in catalogue.parts[name].breaking
            )
