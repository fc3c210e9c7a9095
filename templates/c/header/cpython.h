/* Finding what CPython's containers store.

   These functions run no Python, and note each word that they read. They give a borrowed
   reference, NULL for what is absent, or GG_UNSURE for what only CPython can find out. */

#define GG_UNSURE ((PyObject *)1)

/* An exact list or tuple has its length in the same place as any dict. */
GG_INLINE Py_ssize_t
gg_stored_size(gg_context *cx, PyObject *container)
{
    if (GG_WITNESSES && cx && !(PyTuple_Check(container) && gg_is_pinned(cx, container)))
        GG_NOTE(cx, ((PyVarObject *)container)->ob_size);
    return PyDict_Check(container) ? PyDict_GET_SIZE(container) : Py_SIZE(container);
}

/* An item of a tuple, or of a list if there is a GIL. */
GG_INLINE PyObject *
gg_element(gg_context *cx, PyObject *sequence, int64_t index)
{
    if (!gg_in_range(gg_stored_size(cx, sequence), &index))
        return NULL;
    if (PyList_Check(sequence))
        GG_NOTE(cx, ((PyListObject *)sequence)->ob_item);
    PyObject **items = PySequence_Fast_ITEMS(sequence);
    bool is_pinned = GG_WITNESSES && cx && PyTuple_Check(sequence) && gg_is_pinned(cx, sequence);
    if (!is_pinned)
        GG_NOTE(cx, items[index]);
    return gg_noted(cx, items[index], is_pinned);
}

#if GG_KNOWN_LAYOUT

/* A copy of PyDictKeysObject. Its entries follow its indices. */
typedef struct {
    Py_ssize_t references;
    uint8_t log2_size, log2_index_bytes, kind;
    uint32_t version;
    Py_ssize_t usable, entries;
    int8_t indices[];
} gg_dict_keys;

enum { GG_GENERAL_KEYS, GG_UNICODE_KEYS, GG_SPLIT_KEYS };
enum { GG_NO_PLACE = -1, GG_UNSURE_PLACE = -2 };
enum { GG_VALUES_HEADER = PY_VERSION_HEX >= 0x030D0000 }; /* words before a PyDictValues' values */

/* An entry's key. Its value follows, and among general keys its hash comes before. */
GG_INLINE PyObject **
gg_entry(const gg_dict_keys *keys, Py_ssize_t place)
{
    PyObject **entries = (PyObject **)(keys->indices + ((size_t)1 << keys->log2_index_bytes));
    return keys->kind == GG_GENERAL_KEYS ? entries + 3 * place + 1 : entries + 2 * place;
}

GG_INLINE Py_ssize_t
gg_index_at(gg_context *cx, const gg_dict_keys *keys, size_t slot)
{
    int width = keys->log2_index_bytes - keys->log2_size;
    GG_NOTE(cx, keys->indices[((slot + 1) << width) - 1]);
    if (GG_LIKELY(width == 0))
        return keys->indices[slot];
    const void *indices = keys->indices;
    return width == 1 ? ((const int16_t *)indices)[slot] : ((const int32_t *)indices)[slot];
}

/* Of two keys with one hash, 1 if they are equal, 0 if not, -1 if only Python can tell. */
GG_APART int
gg_same_key(gg_context *cx, PyObject *theirs, PyObject *ours)
{
    gg_noted(cx, theirs, false);
    if (Py_TYPE(theirs) != Py_TYPE(ours))
        return -1;
    return PyUnicode_CheckExact(ours) ? gg_same_text(theirs, ours)
                                      : PyObject_RichCompareBool(theirs, ours, Py_EQ);
}

/* CPython's own search, for an exact str, bytes or int. */
GG_INLINE Py_ssize_t
gg_search(gg_context *cx, const gg_dict_keys *keys, PyObject *key)
{
    GG_NOTE(cx, keys->kind); /* with both sizes, just before it */
    if (GG_UNLIKELY(keys->log2_size > 31))
        return GG_UNSURE_PLACE;
    Py_hash_t hash = gg_hash(key);
    size_t mask = ((size_t)1 << keys->log2_size) - 1, perturb = hash;
    for (size_t slot = hash & mask;; slot = (slot * 5 + (perturb >>= 5) + 1) & mask) {
        Py_ssize_t place = gg_index_at(cx, keys, slot);
        if (place == GG_NO_PLACE)
            return GG_NO_PLACE;
        if (place < 0) /* a deleted key */
            continue;
        PyObject **entry = gg_entry(keys, place);
        GG_NOTE(cx, entry[0]);
        if (GG_LIKELY(entry[0] == key))
            return place;
        Py_hash_t *their_hash = keys->kind == GG_GENERAL_KEYS ? (Py_hash_t *)entry - 1
                                                              : &((PyASCIIObject *)entry[0])->hash;
        GG_NOTE(cx, *their_hash);
        int same = *their_hash == hash ? gg_same_key(cx, entry[0], key) : 0;
        if (same)
            return same > 0 ? place : GG_UNSURE_PLACE;
    }
}

/* Like objects keep a key in the same place. `hint`, if given, has where it was the last time. */
GG_INLINE Py_ssize_t
gg_place_of(gg_context *cx, const gg_dict_keys *keys, PyObject *key, uint16_t *hint)
{
    if (!cx && hint && GG_LIKELY(*hint < keys->entries && *gg_entry(keys, *hint) == key))
        return *hint;
    Py_ssize_t place = gg_search(cx, keys, key);
    if (hint && place >= 0)
        *hint = place;
    return place;
}

GG_INLINE PyObject *
gg_field(gg_context *cx, PyObject **field)
{
    GG_NOTE(cx, *field);
    return gg_noted(cx, *field, false);
}

/* The context to note a dict's insides with: NULL if its version stands for them all. */
GG_INLINE gg_context *
gg_unless_versioned(gg_context *cx, PyObject *dict)
{
    return GG_WITNESSES && cx && !gg_note_version(cx, dict) ? cx : NULL;
}

GG_INLINE gg_dict_keys *
gg_keys_of(gg_context *cx, PyObject *dict)
{
    GG_NOTE(cx, ((PyDictObject *)dict)->ma_keys);
    return (gg_dict_keys *)((PyDictObject *)dict)->ma_keys;
}

/* The stored value of a dict of any subclass. In an instance's dict, the interpreter's attribute
   store releases the old value before it changes the version, and a finalizer can run in between.
   So where the dict `takes_stores`, a value that might run one has its own word noted too. Split
   dicts get no such store. The keys are noted first: they can be rebuilt under one version. */
GG_INLINE PyObject *
gg_hinted_value(gg_context *cx, PyObject *object, PyObject *key, bool takes_stores, uint16_t *hint)
{
    PyDictObject *dict = (PyDictObject *)object;
    gg_context *inside = gg_unless_versioned(cx, object);
    if (dict->ma_used == 0 && !dict->ma_values) {
        GG_NOTE(inside, dict->ma_used);
        return NULL;
    }
    gg_dict_keys *keys = gg_keys_of(inside, object);
    Py_ssize_t place = gg_place_of(inside, keys, key, hint);
    if (place < 0)
        return place == GG_NO_PLACE ? NULL : GG_UNSURE;
    if (keys->kind == GG_SPLIT_KEYS)
        GG_NOTE(inside, dict->ma_values);
    PyObject **value = keys->kind == GG_SPLIT_KEYS
                           ? (PyObject **)dict->ma_values + GG_VALUES_HEADER + place
                           : gg_entry(keys, place) + 1;
    if (GG_WITNESSES && cx && takes_stores && *value && !gg_is_scalar(*value)
        && gg_keys_of(cx, object)->kind != GG_SPLIT_KEYS)
        GG_NOTE(cx, *value);
    return gg_noted(cx, gg_field(inside, value), !inside);
}

GG_INLINE PyObject *
gg_dict_value(gg_context *cx, PyObject *dict, PyObject *key, bool takes_stores)
{
    bool is_plain = PyUnicode_CheckExact(key) || PyLong_CheckExact(key) || PyBytes_CheckExact(key);
    return GG_LIKELY(is_plain) ? gg_hinted_value(cx, dict, key, takes_stores, NULL) : GG_UNSURE;
}

/* The value that iterating would give at this index. */
GG_INLINE PyObject *
gg_dict_value_at(gg_context *cx, PyObject *dict, int64_t index)
{
    gg_context *inside = gg_unless_versioned(cx, dict);
    gg_dict_keys *keys = gg_keys_of(inside, dict);
    GG_NOTE(inside, keys->kind);
    GG_NOTE(inside, keys->entries);
    bool has_gaps = keys->entries != gg_stored_size(inside, dict);
    if (keys->kind == GG_SPLIT_KEYS || has_gaps || !gg_in_range(keys->entries, &index))
        return GG_UNSURE;
    return gg_noted(cx, gg_field(inside, gg_entry(keys, index) + 1), !inside);
}

GG_COLD void
gg_note_entries(gg_context *cx, PyObject *dict, bool with_keys, bool with_values)
{
    if (!with_values && gg_note_version(cx, dict)) {
        PyObject *key;
        for (Py_ssize_t place = 0; PyDict_Next(dict, &place, &key, NULL);)
            gg_noted(cx, key, true);
        return;
    }
    if (gg_stored_size(cx, dict) == 0)
        return;
    gg_dict_keys *keys = gg_keys_of(cx, dict);
    if (keys->kind == GG_SPLIT_KEYS) /* whose order is kept elsewhere */
        gg_spoil(cx);
    GG_NOTE(cx, keys->kind);
    GG_NOTE(cx, keys->entries);
    for (Py_ssize_t place = 0; cx->notes && place < keys->entries; place++) {
        gg_field(with_keys ? cx : NULL, gg_entry(keys, place));
        gg_field(with_values ? cx : NULL, gg_entry(keys, place) + 1);
    }
}

/* An instance's `__dict__`, if it has been made. If not, `*values` may get the attributes. */
GG_INLINE PyObject *
gg_instance_dict(gg_context *cx, PyObject *owner, PyObject ***values)
{
    PyTypeObject *type = Py_TYPE(owner);
    bool is_managed = type->tp_flags & Py_TPFLAGS_MANAGED_DICT;
    if (!is_managed && type->tp_dictoffset <= 0)
        return type->tp_dictoffset ? GG_UNSURE : NULL;
    PyObject **dict =
        is_managed ? (PyObject **)owner - 3 : (PyObject **)((char *)owner + type->tp_dictoffset);
    GG_NOTE(cx, *dict);
#if PY_VERSION_HEX < 0x030C0000
    if (is_managed && !*dict) {
        GG_NOTE(cx, dict[-1]);
        *values = (PyObject **)dict[-1];
    }
#elif PY_VERSION_HEX < 0x030D0000
    if ((uintptr_t)*dict & 1) {
        *values = (PyObject **)((uintptr_t)*dict + 1);
        return NULL;
    }
#else
    if (!*dict && (type->tp_flags & Py_TPFLAGS_INLINE_VALUES)) {
        uint8_t *header =
            (uint8_t *)owner
            + (PY_VERSION_HEX < 0x030E0000 ? sizeof(PyObject) : (size_t)type->tp_basicsize);
        GG_NOTE(cx, header[3]); /* whether they are valid */
        *values = header[3] ? (PyObject **)header + GG_VALUES_HEADER : NULL;
    }
#endif
    return *dict;
}

/* An attribute that the instance itself stores. This never makes its `__dict__`. */
GG_INLINE PyObject *
gg_own_attr(gg_context *cx, PyObject *owner, PyObject *name, uint16_t *hint)
{
    PyObject **values = NULL, *dict = gg_instance_dict(cx, owner, &values);
    if (!values)
        return !dict || dict == GG_UNSURE ? dict : gg_hinted_value(cx, dict, name, true, hint);
    /* The instances of a class share their keys. One that has a place never loses it. */
    gg_dict_keys *keys = (gg_dict_keys *)((PyHeapTypeObject *)Py_TYPE(owner))->ht_cached_keys;
    Py_ssize_t place = gg_place_of(NULL, keys, name, hint);
    if (GG_LIKELY(place >= 0))
        return gg_field(cx, values + place);
    if (GG_WITNESSES && cx)
        gg_search(cx, keys, name);
    return place == GG_NO_PLACE ? NULL : GG_UNSURE;
}

#endif

/* All that iterating over a list, tuple, set or dict will give. */
GG_COLD void
gg_note_items(gg_context *cx GG_UNUSED, PyObject *container GG_UNUSED, bool with_keys GG_UNUSED,
              bool with_values GG_UNUSED)
{
#if GG_WITNESSES
    if (PyDict_Check(container)) {
        gg_note_entries(cx, container, with_keys, with_values);
    } else if (PyAnySet_Check(container)) {
        GG_NOTE(cx, ((PySetObject *)container)->used);
        if (PySet_GET_SIZE(container))
            gg_spoil(cx);
    } else {
        for (Py_ssize_t index = 0; cx->notes && gg_element(cx, container, index);)
            index++;
    }
#endif
}
