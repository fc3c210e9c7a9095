/* The dicts of arguments that grid functions, heuristics and autotuners are given. */

static PyObject *
dict_by_insertion(PyObject *const *keys, PyObject *const *values, Py_ssize_t count)
{
    PyObject *dict = PyDict_New();
    for (Py_ssize_t i = 0; dict && i < count; i++)
        if (PyDict_SetItem(dict, keys[i], values[i]) < 0)
            Py_CLEAR(dict);
    return dict;
}

#if GG_KNOWN_LAYOUT

/* Copying a dict and replacing its values is several times as fast as inserting them. So each list
   of keys has a blank: a dict whose values are all one list, which makes the collector track it. */
enum { BLANK_BITS = 10 };
static PyObject *blanks[1 << BLANK_BITS];

/* A key and its value, then the next key. Only for a dict of strs that has lost no item. */
static inline PyObject **
entries_of(PyObject *dict)
{
    return gg_entry(gg_keys_of(NULL, dict), 0);
}

static inline bool
is_blank_for(PyObject *blank, PyObject *const *keys, Py_ssize_t count)
{
    if (!blank || !count || PyDict_GET_SIZE(blank) != count
        || gg_keys_of(NULL, blank)->kind != GG_UNICODE_KEYS)
        return false;
    PyObject **entries = entries_of(blank);
    for (Py_ssize_t i = 0; i < count; i++)
        if (entries[2 * i] != keys[i])
            return false;
    return true;
}

GG_COLD PyObject *
new_blank(PyObject *const *keys, Py_ssize_t count)
{
    OWNED *filler = PyList_New(0);
    PyObject *values[count + 1];
    for (Py_ssize_t i = 0; i < count; i++)
        values[i] = filler;
    return filler ? dict_by_insertion(keys, values, count) : NULL;
}

/* `dict(zip(keys, values))` */
static PyObject *
new_dict(PyObject *const *keys, PyObject *const *values, Py_ssize_t count)
{
    uint64_t hash = 0;
    for (Py_ssize_t i = 0; i < count; i++)
        hash += (uintptr_t)keys[i] << i % 8;
    PyObject **place = &blanks[gg_mix(hash) >> (64 - BLANK_BITS)];
    if (GG_UNLIKELY(!is_blank_for(*place, keys, count))) {
        PyObject *made = new_blank(keys, count);
        if (!made)
            return NULL;
        Py_XSETREF(*place, made);
        if (!is_blank_for(*place, keys, count)) /* no key, a repeated one, or a str subclass */
            return dict_by_insertion(keys, values, count);
    }
    OWNED *blank = Py_NewRef(*place);
    PyObject *dict = PyDict_Copy(blank);
    if (!dict)
        return NULL;
    PyObject **entries = entries_of(dict), *filler = entries[1];
    for (Py_ssize_t i = 0; i < count; i++)
        entries[2 * i + 1] = Py_NewRef(values[i]);
    Py_SET_REFCNT(filler, Py_REFCNT(filler) - count); /* the blank still has it */
    return dict;
}

#else
#define new_dict dict_by_insertion
#endif

/* Whether the dict has just these values, in this order. */
static inline bool
has_values(PyObject *dict, PyObject *const *values, Py_ssize_t count)
{
    if (PyDict_GET_SIZE(dict) != count)
        return false;
    Py_ssize_t i = 0;
#if GG_KNOWN_LAYOUT
    while (i < count && gg_dict_value_at(NULL, dict, i) == values[i])
        i++;
#else
    PyObject *value;
    for (Py_ssize_t at = 0; PyDict_Next(dict, &at, NULL, &value) && value == values[i];)
        i++;
#endif
    return i == count;
}
