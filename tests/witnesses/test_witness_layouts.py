"""The layouts that the header mirrors are those of this interpreter's internal headers."""

import ctypes
import dataclasses
import types

import pytest
from instruments import HAS_WITNESSES
from worlds import sources_of

import guardgen
from guardgen.build.cache import load_extension

PROBE = r"""
#if GG_KNOWN_LAYOUT
#pragma GCC diagnostic ignored "-Wunused-parameter"
#include "internal/pycore_object.h"
#include "internal/pycore_dict.h"

#define SAME_FIELD(ours, theirs) \
    _Static_assert(offsetof(gg_dict_keys, ours) == offsetof(PyDictKeysObject, theirs), #ours)
SAME_FIELD(log2_size, dk_log2_size);
SAME_FIELD(log2_index_bytes, dk_log2_index_bytes);
SAME_FIELD(kind, dk_kind);
SAME_FIELD(entries, dk_nentries);
SAME_FIELD(indices, dk_indices);
_Static_assert(GG_GENERAL_KEYS == (int)DICT_KEYS_GENERAL, "general keys");
_Static_assert(GG_SPLIT_KEYS == (int)DICT_KEYS_SPLIT, "split keys");
_Static_assert(GG_NO_PLACE == DKIX_EMPTY, "an empty slot");
_Static_assert(GG_VALUES_HEADER * sizeof(PyObject *) == offsetof(PyDictValues, values), "values");
#if PY_VERSION_HEX < 0x030D0000
_Static_assert(offsetof(PyDictObject, ma_version_tag) == offsetof(PyDictObject, ma_used) + 8, "");
#else
_Static_assert(offsetof(PyDictValues, valid) == 3, "valid");
#endif

static void
find_attributes(PyObject *owner, PyObject **dict, PyDictValues **values)
{
#if PY_VERSION_HEX < 0x030C0000
    *dict = *_PyObject_ManagedDictPointer(owner);
    *values = *_PyObject_ValuesPointer(owner);
#elif PY_VERSION_HEX < 0x030D0000
    PyDictOrValues either = *_PyObject_DictOrValuesPointer(owner);
    *dict = _PyDictOrValues_IsValues(either) ? NULL : _PyDictOrValues_GetDict(either);
    *values = _PyDictOrValues_IsValues(either) ? _PyDictOrValues_GetValues(either) : NULL;
#else
    *dict = (PyObject *)_PyObject_GetManagedDict(owner);
    bool is_inline = !*dict && (Py_TYPE(owner)->tp_flags & Py_TPFLAGS_INLINE_VALUES);
    is_inline = is_inline && _PyObject_InlineValues(owner)->valid;
    *values = is_inline ? _PyObject_InlineValues(owner) : NULL;
#endif
}

static bool
entries_agree(PyDictKeysObject *keys)
{
    for (Py_ssize_t place = 0; place < keys->dk_nentries; place++) {
        PyObject **ours = gg_entry((gg_dict_keys *)keys, place);
        if (DK_IS_UNICODE(keys)) {
            PyDictUnicodeEntry *entry = DK_UNICODE_ENTRIES(keys) + place;
            if (ours != &entry->me_key || ours + 1 != &entry->me_value)
                return false;
        } else {
            PyDictKeyEntry *entry = DK_ENTRIES(keys) + place;
            if (ours != &entry->me_key || ours + 1 != &entry->me_value
                || (Py_hash_t *)ours - 1 != &entry->me_hash)
                return false;
        }
    }
    return true;
}
#endif

/* Of a dict, or an instance of a class statement. -1 if the header mirrors nothing here. */
__attribute__((visibility("default"))) int
agrees(PyObject *object GG_UNUSED)
{
#if GG_KNOWN_LAYOUT
    if (PyDict_Check(object))
        return entries_agree(((PyDictObject *)object)->ma_keys);
    PyObject *dict, **our_values = NULL, *our_dict = gg_instance_dict(NULL, object, &our_values);
    PyDictValues *values;
    find_attributes(object, &dict, &values);
    return our_dict == dict && our_values == (values ? values->values : NULL);
#else
    return -1;
#endif
}
"""


@pytest.fixture(scope="module")
def agrees():
    spec = guardgen.loads("frames: {f: {signature: (x), guards: {x.a: {is: null}}}}")
    sources = sources_of(spec)
    text = "#define Py_BUILD_CORE_MODULE\n" + sources.files["guards.c"] + PROBE
    module = load_extension(dataclasses.replace(sources, files=sources.files | {"guards.c": text}))
    function = ctypes.PyDLL(module.__file__).agrees
    function.argtypes = [ctypes.py_object]
    return function


def instance(*bases, then=""):
    x = types.new_class("Sample", bases)()
    x.a, x.b = 1, 2
    exec(then, {"x": x})
    return x


class Slotted:
    __slots__ = ("p", "q")


SAMPLES = {
    "inline": instance,
    "inline_after_slots": lambda: instance(Slotted),
    "with_dict": lambda: instance(then="vars(x)"),
    "with_other_dict": lambda: instance(then="x.__dict__ = {}"),
    "without_dict": lambda: instance(then="del x.__dict__"),
    "overflowed": lambda: instance(then="[setattr(x, f'n{i}', i) for i in range(50)]"),
    "list_subclass": lambda: instance(list),
    "split_dict": lambda: vars(instance()),
    "text_keys": lambda: dict.fromkeys("abc"),
    "general_keys": lambda: dict.fromkeys(range(5)),
    "two_byte_indices": lambda: dict.fromkeys(map(str, range(300))),
    "four_byte_indices": lambda: dict.fromkeys(range(70_000)),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_layout(agrees, name):
    assert agrees(SAMPLES[name]()) == (1 if HAS_WITNESSES else -1)
