/* Going through what a container stores. */

#if PY_VERSION_HEX < 0x030D0000
#define Py_BEGIN_CRITICAL_SECTION(object) {
#define Py_END_CRITICAL_SECTION() }
#endif

GG_INLINE bool
gg_has_items(PyObject *value)
{
    return PyList_Check(value) || PyTuple_Check(value) || PyDict_Check(value)
           || PyAnySet_Check(value);
}

/* The next item, or dict value, from `*place`; NULL at the end. `key`, if given, gets a dict's key.
   The container may change between two calls. */
GG_INLINE PyObject *
gg_next(PyObject *container, Py_ssize_t *place, PyObject **key)
{
    PyObject *item = NULL;
    if (PyTuple_Check(container))
        return *place < PyTuple_GET_SIZE(container)
                   ? Py_NewRef(PyTuple_GET_ITEM(container, (*place)++))
                   : NULL;
    Py_BEGIN_CRITICAL_SECTION(container);
    if (PyList_Check(container)) {
        if (*place < PyList_GET_SIZE(container))
            item = PyList_GET_ITEM(container, (*place)++);
    } else if (PyDict_Check(container)) {
        if (PyDict_Next(container, place, key, &item) && key)
            Py_INCREF(*key);
    } else {
        PySetObject *set = (PySetObject *)container;
        for (; !item && *place <= set->mask; ++*place)
            if (set->table[*place].hash != -1) /* which marks a removed item */
                item = set->table[*place].key;
    }
    Py_XINCREF(item);
    Py_END_CRITICAL_SECTION();
    return item;
}

GG_INLINE PyObject *
gg_first(PyObject *container)
{
    return gg_has_items(container) ? gg_next(container, &(Py_ssize_t){0}, NULL) : NULL;
}

/* `list(dict.values(dict))[n]`. The value's own word is noted in case this is an instance's dict. */
GG_APART PyObject *
gg_nth_value(gg_context *cx, PyObject *dict, PyObject *position)
{
    int64_t n = gg_int_word(position);
    if (!PyDict_Check(dict) || !gg_in_range(gg_stored_size(GG_NOTING(cx), dict), &n))
        return NULL;
    PyObject *value;
#if GG_KNOWN_LAYOUT
    if ((value = gg_dict_value_at(GG_NOTING(cx), dict, n)) != GG_UNSURE) {
        if (GG_IS_NOTING(cx))
            GG_NOTE(cx, gg_entry(gg_keys_of(cx, dict), n)[1]);
        return Py_NewRef(value);
    }
#endif
    gg_spoil(cx);
    for (Py_ssize_t place = 0; (value = gg_next(dict, &place, NULL)) && n--;)
        Py_DECREF(value);
    return value;
}

/* The body of an `each`. `check` is a call of a check function on gg_current. */
#define GG_RETURN_FOR_EACH(container, check)                                           \
    if (!gg_has_items(container))                                                      \
        return 0;                                                                      \
    if (GG_IS_NOTING(cx))                                                              \
        gg_note_items(cx, container, false, true);                                     \
    Py_ssize_t gg_place = 0;                                                           \
    for (PyObject * gg_current; (gg_current = gg_next(container, &gg_place, NULL));) { \
        int gg_outcome = check;                                                        \
        Py_DECREF(gg_current);                                                         \
        if (gg_outcome < 0)                                                            \
            return gg_outcome == GG_MISS ? 0 : -1;                                     \
    }                                                                                  \
    return 1
