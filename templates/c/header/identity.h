/* Identity and types. A function that returns an int returns 1, 0, or -1 if it fails. */

/* A held operand is a weak reference, or a tuple of one object that allows none.
   A dead reference points to None. */
GG_INLINE bool
gg_is(gg_context *cx, PyObject *value, PyObject *held)
{
    if (PyTuple_CheckExact(held))
        return value == PyTuple_GET_ITEM(held, 0);
    GG_NOTE(GG_NOTING(cx), ((PyWeakReference *)held)->wr_object);
    return value == ((PyWeakReference *)held)->wr_object && value != Py_None;
}

GG_INLINE bool
gg_type_is(gg_context *cx, PyObject *value, PyObject *held)
{
    return gg_is(cx, (PyObject *)Py_TYPE(value), held);
}

/* Whether the value's type settles `isinstance`, so that no `__class__` or metaclass is asked. */
GG_COLD bool
gg_type_settles(PyObject *value, PyObject *classes)
{
    if ((PyObject *)Py_TYPE(value) == classes)
        return true;
    bool is_builtin = !PyType_HasFeature(Py_TYPE(value), Py_TPFLAGS_HEAPTYPE)
                      && Py_TYPE(value)->tp_getattro == PyObject_GenericGetAttr;
    if (!PyTuple_CheckExact(classes))
        return PyType_CheckExact(classes)
               && PyType_IsSubtype(Py_TYPE(value), (PyTypeObject *)classes);
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(classes); i++) {
        if (gg_type_settles(value, PyTuple_GET_ITEM(classes, i)))
            return true;
        if (!is_builtin || !PyType_CheckExact(PyTuple_GET_ITEM(classes, i)))
            break;
    }
    return false;
}

GG_INLINE int
gg_is_instance(gg_context *cx, PyObject *value, PyObject *classes)
{
    if (GG_IS_WARY(cx) && gg_type_settles(value, classes))
        return 1;
    return gg_gives_up(cx) ? -1 : PyObject_IsInstance(value, classes);
}

GG_INLINE bool
gg_is_iterator(PyObject *value)
{
    return Py_TYPE(value)->tp_iternext && _PyType_Lookup(Py_TYPE(value), gg_names[GG_NEXT]);
}

GG_APART bool
gg_many_distinct(PyObject *const *objects, size_t count)
{
    int bits = 65 - __builtin_clzll(count);
    size_t mask = ((size_t)1 << bits) - 1;
    PyObject *seen[mask + 1];
    memset(seen, 0, sizeof seen);
    for (size_t i = 0; i < count; i++) {
        size_t at = ((uintptr_t)objects[i] * UINT64_C(0x9E3779B97F4A7C15)) >> (64 - bits);
        for (; seen[at]; at = (at + 1) & mask)
            if (seen[at] == objects[i])
                return false;
        seen[at] = objects[i];
    }
    return true;
}

GG_INLINE bool
gg_distinct(PyObject *const *objects, size_t count)
{
    if (count > 8)
        return gg_many_distinct(objects, count);
    GG_UNROLLED
    for (size_t i = 1; i < count; i++)
        for (size_t j = 0; j < i; j++)
            if (objects[i] == objects[j])
                return false;
    return true;
}
