/* Calls and displays. No witness covers these: they are only spelled in a frame or an `each`.
   Each gives a new reference, or NULL if it fails. */

GG_INLINE PyObject *
gg_call(PyObject *function, PyObject **args, size_t count, PyObject *keywords)
{
    return PyObject_Vectorcall(function, args, count - (keywords ? PyTuple_GET_SIZE(keywords) : 0),
                               keywords);
}

/* What a getter that is written in C gives for the object. */
GG_INLINE PyObject *
gg_get(PyObject *getter, PyObject *object)
{
    return Py_TYPE(getter)->tp_descr_get(getter, object, NULL);
}

GG_APART PyObject *
gg_new_tuple(PyObject *const *items, size_t count)
{
    PyObject *tuple = PyTuple_New(count);
    for (size_t i = 0; tuple && i < count; i++)
        PyTuple_SET_ITEM(tuple, i, Py_NewRef(items[i]));
    return tuple;
}

/* Item by item: on free-threaded 3.14, PyList_New(count) can crash when it runs out of memory. */
GG_APART PyObject *
gg_new_list(PyObject *const *items, size_t count)
{
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list && i < count; i++)
        if (PyList_Append(list, items[i]) < 0)
            Py_CLEAR(list);
    return list;
}

GG_APART PyObject *
gg_new_set(PyObject *const *items, size_t count)
{
    PyObject *set = PySet_New(NULL);
    for (size_t i = 0; set && i < count; i++)
        if (PySet_Add(set, items[i]) < 0)
            Py_CLEAR(set);
    return set;
}

GG_APART PyObject *
gg_new_dict(PyObject *const *items, size_t count)
{
    PyObject *dict = PyDict_New();
    for (size_t i = 0; dict && i < count; i += 2)
        if (PyDict_SetItem(dict, items[i], items[i + 1]) < 0)
            Py_CLEAR(dict);
    return dict;
}

GG_INLINE PyObject *
gg_new_slice(PyObject *const *bounds, size_t count GG_UNUSED)
{
    return PySlice_New(bounds[0], bounds[1], bounds[2]);
}
