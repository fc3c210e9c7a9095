/* The reads that a source is made of.

   Each first tries a way that runs no Python, and otherwise spoils the notes and asks CPython.
   One that gives an object gives a new reference, or NULL if it fails. */

/* NULL without an exception if it is absent. */
GG_APART PyObject *
gg_attr(gg_context *cx, PyObject *owner, PyObject *name)
{
#if GG_KNOWN_LAYOUT
    PyObject *value = GG_IS_NOTING(cx) ? GG_UNSURE : gg_native_attr(NULL, owner, name);
    if (GG_UNLIKELY(value == GG_UNSURE) && GG_IS_WARY(cx))
        value = gg_any_attr(GG_NOTING(cx), owner, name);
    if (GG_LIKELY(value != GG_UNSURE))
        return value;
#endif
    return gg_gives_up(cx) ? NULL : PyObject_GetAttr(owner, name);
}

/* The same, for a name that another function may read too. Remembering the result is slow. */
GG_APART PyObject *
gg_shared_attr(gg_context *cx, PyObject *owner, PyObject *name)
{
#if GG_KNOWN_LAYOUT
    PyObject *value = gg_any_attr(GG_NOTING(cx), owner, name);
    if (GG_LIKELY(value != GG_UNSURE))
        return value;
#endif
    return gg_ask(cx, PyObject_GetAttr, owner, name);
}

GG_APART PyObject *
gg_attr_or_absent(gg_context *cx, PyObject *owner, PyObject *name)
{
#if GG_KNOWN_LAYOUT
    PyObject *value = gg_any_attr(GG_NOTING(cx), owner, name);
    if (GG_LIKELY(value != GG_UNSURE))
        return value || PyErr_Occurred() ? value : Py_NewRef(gg_absent);
#endif
    return gg_ask(cx, gg_ask_attr_or_absent, owner, name);
}

GG_INLINE PyObject *
gg_class_of(gg_context *cx, PyObject *value)
{
    return Py_NewRef(gg_noted(GG_NOTING(cx), (PyObject *)Py_TYPE(value), true));
}

/* `object.__getattribute__(owner, "__dict__")`, which the class's own `__getattribute__` has no say in. */
GG_APART PyObject *
gg_own_dict(gg_context *cx, PyObject *owner)
{
#if GG_KNOWN_LAYOUT
    gg_route route = {.member = _PyType_Lookup(Py_TYPE(owner), gg_names[GG_DICT])};
    if (route.member && Py_IS_TYPE(route.member, &PyGetSetDescr_Type)
        && PyObject_TypeCheck(owner, PyDescr_TYPE(route.member)))
        gg_route_getter(&route, Py_TYPE(owner), (PyGetSetDescrObject *)route.member);
    PyObject *dict =
        route.way == GG_THE_DICT ? gg_rare_attr(GG_NOTING(cx), owner, NULL, route) : GG_UNSURE;
    if (dict != GG_UNSURE)
        return dict;
#endif
    return gg_ask(cx, PyObject_GenericGetAttr, owner, gg_names[GG_DICT]);
}

#if GG_KNOWN_LAYOUT
/* The dict behind a class's `__dict__`, or else the object itself. */
GG_INLINE PyObject *
gg_unproxied(gg_context *cx, PyObject *object)
{
    PyObject *mapping =
        Py_IS_TYPE(object, &PyDictProxy_Type) ? gg_field(cx, (PyObject **)(object + 1)) : object;
    return PyDict_CheckExact(mapping) ? mapping : object;
}

GG_APART PyObject *
gg_native_item(gg_context *cx, PyObject *container, PyObject *key)
{
    container = gg_unproxied(cx, container);
    if (gg_is_dict_like(container))
        return gg_dict_value(cx, container, key, true);
    PyMappingMethods *methods = Py_TYPE(container)->tp_as_mapping;
    bool is_tuple_like = PyTuple_Check(container)
                         && methods->mp_subscript == PyTuple_Type.tp_as_mapping->mp_subscript;
    if (PyLong_CheckExact(key) && (is_tuple_like || PyList_CheckExact(container)))
        return gg_element(cx, container, gg_int_word(key));
    return gg_module_item(cx, container, key);
}
#endif

/* `container[key]`, but an inherited dict.__getitem__ never calls `__missing__`. */
GG_APART PyObject *
gg_item(gg_context *cx, PyObject *container, PyObject *key)
{
#if GG_KNOWN_LAYOUT
    PyObject *value = PyDict_CheckExact(container) && !GG_IS_NOTING(cx)
                          ? gg_dict_value(NULL, container, key, true)
                          : gg_native_item(GG_NOTING(cx), container, key);
    if (GG_LIKELY(value != GG_UNSURE))
        return Py_XNewRef(value);
#endif
    return gg_ask(cx, gg_ask_item, container, key);
}

/* The same, for a constant index. */
GG_INLINE PyObject *
gg_at(gg_context *cx, PyObject *container, int64_t index, PyObject *boxed)
{
    bool is_direct =
        PyTuple_CheckExact(container) || (GG_KNOWN_LAYOUT && PyList_CheckExact(container));
    return is_direct && !GG_IS_NOTING(cx) ? Py_XNewRef(gg_element(NULL, container, index))
                                          : gg_item(cx, container, boxed);
}

/* Of an exact tuple, list or dict. */
GG_INLINE Py_ssize_t
gg_stored_len(gg_context *cx, PyObject *container)
{
    return gg_stored_size(GG_NOTING(cx), container);
}

GG_INLINE lenfunc
gg_len_slot(PyTypeObject *type)
{
    lenfunc slot = type->tp_as_sequence ? type->tp_as_sequence->sq_length : NULL;
    return slot || !type->tp_as_mapping ? slot : type->tp_as_mapping->mp_length;
}

GG_APART Py_ssize_t
gg_other_len(gg_context *cx, PyObject *value)
{
    lenfunc slot = gg_len_slot(Py_TYPE(value));
    PyTypeObject *base = PyDict_Check(value)    ? &PyDict_Type
                         : PyTuple_Check(value) ? &PyTuple_Type
                                                : &PyList_Type;
    if (slot == gg_len_slot(base) && (base != &PyList_Type || PyList_Check(value)))
        return gg_stored_len(cx, value);
    if (PyAnySet_CheckExact(value))
        GG_NOTE(GG_NOTING(cx), ((PySetObject *)value)->used);
    if (PyAnySet_CheckExact(value) || PyUnicode_CheckExact(value) || PyBytes_CheckExact(value))
        return slot(value);
#if GG_KNOWN_LAYOUT
    Py_ssize_t length = gg_module_len(GG_NOTING(cx), value);
    if (length >= 0)
        return length;
#endif
    return gg_gives_up(cx) ? -1 : PyObject_Length(value);
}

GG_INLINE Py_ssize_t
gg_len(gg_context *cx, PyObject *value)
{
    bool is_stored = PyODict_CheckExact(value) || PyDict_CheckExact(value)
                     || PyTuple_CheckExact(value) || PyList_CheckExact(value);
    return is_stored && !GG_IS_NOTING(cx) ? gg_stored_size(NULL, value) : gg_other_len(cx, value);
}

/* `item in container`: 1, 0, or -1 if it fails. */
GG_APART int
gg_contains(gg_context *cx, PyObject *container, PyObject *item)
{
#if GG_KNOWN_LAYOUT
    PyObject *dict = gg_unproxied(GG_NOTING(cx), container);
    PyObject *value =
        gg_is_plain_dict(dict) ? gg_dict_value(GG_NOTING(cx), dict, item, true) : GG_UNSURE;
    if (value != GG_UNSURE)
        return value != NULL;
    bool is_builtin = PyAnySet_CheckExact(container) || PyList_CheckExact(container)
                      || PyTuple_CheckExact(container);
    if (GG_IS_WARY(cx) && is_builtin && PyUnicode_CheckExact(item) && gg_len(cx, container) == 0)
        return 0;
#endif
    return gg_gives_up(cx) ? -1 : PySequence_Contains(container, item);
}
