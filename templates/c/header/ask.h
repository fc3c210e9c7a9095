/* Reads that are left to CPython, and so may run Python. Each gives a new reference, or NULL. */

#if PY_VERSION_HEX < 0x030D0000
#define PyObject_GetOptionalAttr _PyObject_LookupAttr
#endif

/* The context, if it is taking notes. */
#define GG_NOTING(cx) (GG_IS_NOTING(cx) ? (cx) : NULL)

GG_INLINE PyObject *
gg_ask_dict(PyObject *dict, PyObject *key)
{
#ifdef Py_GIL_DISABLED
    PyObject *value;
    PyDict_GetItemRef(dict, key, &value);
    return value;
#else
    return Py_XNewRef(PyDict_GetItemWithError(dict, key));
#endif
}

GG_INLINE PyObject *
gg_builtin(PyObject *name)
{
    return gg_ask_dict(gg_builtins, name);
}

GG_UNUSED static PyObject *
gg_ask_attr_or_absent(PyObject *owner, PyObject *name)
{
    PyObject *value;
    return PyObject_GetOptionalAttr(owner, name, &value) == 0 ? Py_NewRef(gg_absent) : value;
}

/* Whether a subscript is dict's own, and so must not call `__missing__`. */
GG_INLINE bool
gg_is_dict_like(PyObject *container)
{
    return PyDict_CheckExact(container) || PyODict_CheckExact(container)
           || (PyDict_Check(container)
               && _PyType_Lookup(Py_TYPE(container), gg_names[GG_GETITEM])
                      == _PyType_Lookup(&PyDict_Type, gg_names[GG_GETITEM]));
}

GG_UNUSED static PyObject *
gg_ask_item(PyObject *container, PyObject *key)
{
    return gg_is_dict_like(container) ? gg_ask_dict(container, key)
                                      : PyObject_GetItem(container, key);
}

/* The list that this call keeps for a read and a number, borrowed. It starts with the owner and the
   key, so that no other object takes their addresses. An int is known by its value, since each
   function boxes its own. */
GG_COLD PyObject *
gg_memory(gg_context *cx, binaryfunc read, PyObject *owner, PyObject *key, int64_t number)
{
    int64_t word = PyLong_CheckExact(key) ? gg_int_word(key) : GG_TOO_BIG;
    int64_t parts[] = {number, (intptr_t)read, (intptr_t)owner,
                       word == GG_TOO_BIG ? (intptr_t)key : 0, word};
    if (!cx->remembered && !(cx->remembered = PyDict_New()))
        return NULL;
    PyObject *name = PyBytes_FromStringAndSize((const char *)parts, sizeof parts);
    PyObject *empty = name ? gg_new_list(GG_OBJECTS(owner, key)) : NULL;
    PyObject *memory = empty ? PyDict_SetDefault(cx->remembered, name, empty) : NULL;
    Py_XDECREF(name);
    Py_XDECREF(empty);
    return memory;
}

/* Functions cannot share their variables, so they share the outcomes of reads, by owner and key. One
   function's reads differ in their text, even if the owners are one object, so each takes the next
   outcome that it has not taken yet, and reads anew when there is none. */
GG_COLD PyObject *
gg_read_once(gg_context *cx, binaryfunc read, PyObject *owner, PyObject *key)
{
    PyObject *outcomes = gg_memory(cx, read, owner, key, -1);
    PyObject *taken = outcomes ? gg_memory(cx, read, owner, key, cx->run) : NULL;
    if (!taken)
        return NULL;
    if (PyList_GET_SIZE(taken) == PyList_GET_SIZE(outcomes)) {
        PyObject *result = read(owner, key);
        bool is_kept = (result || gg_forgive() == GG_MISS)
                       && PyList_Append(outcomes, result ? result : gg_failed) == 0;
        Py_XDECREF(result);
        if (!is_kept)
            return NULL;
    }
    PyObject *outcome = PyList_GET_ITEM(outcomes, PyList_GET_SIZE(taken));
    return PyList_Append(taken, Py_None) < 0 || outcome == gg_failed ? NULL : Py_NewRef(outcome);
}

GG_INLINE PyObject *
gg_ask(gg_context *cx, binaryfunc read, PyObject *owner, PyObject *key)
{
    gg_spoil(cx);
    return GG_UNLIKELY(cx->repeats_reads) ? gg_read_once(cx, read, owner, key) : read(owner, key);
}
