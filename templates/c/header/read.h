/* The reads that a source is made of.

   Each first tries a way that runs no Python, and otherwise spoils the notes and asks CPython.
   One that gives an object gives a new reference, or NULL if it fails. */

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

GG_INLINE PyObject *gg_builtin(PyObject *name) { return gg_ask_dict(gg_builtins, name); }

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
           || (PyDict_Check(container) && _PyType_Lookup(Py_TYPE(container), gg_names[GG_GETITEM])
                                              == _PyType_Lookup(&PyDict_Type, gg_names[GG_GETITEM]));
}

GG_UNUSED static PyObject *
gg_ask_item(PyObject *container, PyObject *key)
{
    return gg_is_dict_like(container) ? gg_ask_dict(container, key) : PyObject_GetItem(container, key);
}

static PyObject *gg_new_list(PyObject *const *items, size_t count);

/* The list that this call keeps for a read and a number, borrowed. It starts with the owner and the
   key, so that no other object takes their addresses. An int is known by its value, since each
   function boxes its own. */
GG_COLD PyObject *
gg_memory(gg_context *cx, binaryfunc read, PyObject *owner, PyObject *key, int64_t number)
{
    int64_t word = PyLong_CheckExact(key) ? gg_int_word(key) : GG_TOO_BIG;
    int64_t parts[] = {number, (intptr_t)read, (intptr_t)owner, word == GG_TOO_BIG ? (intptr_t)key : 0, word};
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
        bool is_kept = (result || gg_forgive() == GG_MISS) && PyList_Append(outcomes, result ? result : gg_failed) == 0;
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

/* NULL without an exception if it is absent. */
GG_APART PyObject *
gg_attr(gg_context *cx, PyObject *owner, PyObject *name)
{
#if GG_KNOWN_LAYOUT
    PyObject *value = GG_IS_NOTING(cx) ? gg_any_attr(cx, owner, name) : gg_native_attr(NULL, owner, name);
    if (GG_LIKELY(value != GG_UNSURE))
        return value;
#endif
    gg_spoil(cx);
    return PyObject_GetAttr(owner, name);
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
    if (route.member && Py_IS_TYPE(route.member, &PyGetSetDescr_Type) && PyObject_TypeCheck(owner, PyDescr_TYPE(route.member)))
        gg_route_getter(&route, Py_TYPE(owner), (PyGetSetDescrObject *)route.member);
    PyObject *dict = route.way == GG_THE_DICT ? gg_rare_attr(GG_NOTING(cx), owner, NULL, route) : GG_UNSURE;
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
    PyObject *mapping = Py_IS_TYPE(object, &PyDictProxy_Type) ? gg_field(cx, (PyObject **)(object + 1)) : object;
    return PyDict_CheckExact(mapping) ? mapping : object;
}

GG_APART PyObject *
gg_native_item(gg_context *cx, PyObject *container, PyObject *key)
{
    container = gg_unproxied(cx, container);
    if (gg_is_dict_like(container))
        return gg_dict_value(cx, container, key, true);
    PyMappingMethods *methods = Py_TYPE(container)->tp_as_mapping;
    bool is_tuple_like = PyTuple_Check(container) && methods->mp_subscript == PyTuple_Type.tp_as_mapping->mp_subscript;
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
    PyObject *value = PyDict_CheckExact(container) && !GG_IS_NOTING(cx) ? gg_dict_value(NULL, container, key, true)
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
    bool is_direct = PyTuple_CheckExact(container) || (GG_KNOWN_LAYOUT && PyList_CheckExact(container));
    return is_direct && !GG_IS_NOTING(cx) ? Py_XNewRef(gg_element(NULL, container, index)) : gg_item(cx, container, boxed);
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
    PyTypeObject *base = PyDict_Check(value) ? &PyDict_Type : PyTuple_Check(value) ? &PyTuple_Type : &PyList_Type;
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
    gg_spoil(cx);
    return PyObject_Length(value);
}

GG_INLINE Py_ssize_t
gg_len(gg_context *cx, PyObject *value)
{
    bool is_stored = PyODict_CheckExact(value) || PyDict_CheckExact(value) || PyTuple_CheckExact(value) || PyList_CheckExact(value);
    return is_stored && !GG_IS_NOTING(cx) ? gg_stored_size(NULL, value) : gg_other_len(cx, value);
}

/* `item in container`: 1, 0, or -1 if it fails. */
GG_APART int
gg_contains(gg_context *cx, PyObject *container, PyObject *item)
{
#if GG_KNOWN_LAYOUT
    PyObject *dict = gg_unproxied(GG_NOTING(cx), container);
    PyObject *value = gg_is_plain_dict(dict) ? gg_dict_value(GG_NOTING(cx), dict, item, true) : GG_UNSURE;
    if (value != GG_UNSURE)
        return value != NULL;
    bool is_builtin = PyAnySet_CheckExact(container) || PyList_CheckExact(container) || PyTuple_CheckExact(container);
    if (GG_IS_NOTING(cx) && is_builtin && PyUnicode_CheckExact(item) && gg_len(cx, container) == 0)
        return 0;
#endif
    gg_spoil(cx);
    return PySequence_Contains(container, item);
}

/* ---- What no witness covers: it is only ever spelled in a frame or an `each` ---- */

GG_INLINE PyObject *
gg_call(PyObject *function, PyObject **args, size_t count, PyObject *keywords)
{
    return PyObject_Vectorcall(function, args, count - (keywords ? PyTuple_GET_SIZE(keywords) : 0), keywords);
}

/* What a getter that is written in C gives for the object. */
GG_INLINE PyObject *gg_get(PyObject *getter, PyObject *object) { return Py_TYPE(getter)->tp_descr_get(getter, object, NULL); }

GG_INLINE bool
gg_type_is_either(PyObject *value, PyObject *one, PyObject *other)
{
    return Py_IS_TYPE(value, (PyTypeObject *)one) || Py_IS_TYPE(value, (PyTypeObject *)other);
}

/* The last dotted part of `str(dtype)`. */
GG_APART PyObject *
gg_dtype_name(PyObject *dtype)
{
    PyObject *text = PyObject_Str(dtype);
    if (!text)
        return NULL;
    Py_ssize_t length = PyUnicode_GET_LENGTH(text);
    PyObject *name = PyUnicode_Substring(text, PyUnicode_FindChar(text, '.', 0, length, -1) + 1, length);
    Py_DECREF(text);
    return name;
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
