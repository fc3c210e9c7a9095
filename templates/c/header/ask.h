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

GG_INLINE PyObject *
gg_ask(gg_context *cx, binaryfunc read, PyObject *owner, PyObject *key)
{
    if (gg_gives_up(cx))
        return NULL;
    return GG_UNLIKELY(cx->repeats_reads) ? gg_read_once(cx, read, owner, key) : read(owner, key);
}
