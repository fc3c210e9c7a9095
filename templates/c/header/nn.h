/* The children of torch.nn's modules.

   torch reaches them through a few methods written in Python. Where a class still has those very
   methods, they are followed here instead. This needs no torch header, and imports nothing.
   Whatever would make one of them raise is left to the method itself. */

#if GG_KNOWN_LAYOUT

/* A method is known by its file, its name, and the names that its code uses. */
typedef struct {
    const char *qualname, *names[10];
    PyObject *code; /* once it has been seen */
} gg_nn_method;

#define GG_NN_METHOD(name, qualname, ...) static gg_nn_method name = {qualname, {__VA_ARGS__}, NULL}

GG_NN_METHOD(gg_module_getattr, "Module.__getattr__",
             "__dict__", "AttributeError", "type", "__name__");
GG_NN_METHOD(gg_dict_getitem, "ModuleDict.__getitem__", "_modules");
GG_NN_METHOD(gg_dict_len, "ModuleDict.__len__", "len", "_modules");
GG_NN_METHOD(gg_list_getitem, "ModuleList.__getitem__",
             "isinstance", "slice", "__class__", "list", "_modules", "values",
             "_get_abs_string_index");
GG_NN_METHOD(gg_list_index, "ModuleList._get_abs_string_index",
             "operator", "index", "len", "IndexError", "str");
GG_NN_METHOD(gg_list_len, "ModuleList.__len__", "len", "_modules");
GG_NN_METHOD(gg_sequential_getitem, "Sequential.__getitem__",
             "isinstance", "slice", "__class__", "OrderedDict", "list", "_modules", "items",
             "_get_item_by_idx", "values");
GG_NN_METHOD(gg_sequential_index, "Sequential._get_item_by_idx",
             "len", "operator", "index", "IndexError", "next", "islice");
GG_NN_METHOD(gg_sequential_len, "Sequential.__len__", "len", "_modules");

GG_COLD bool
gg_recognise(PyCodeObject *code, gg_nn_method *method)
{
    if (PyUnicode_CompareWithASCIIString(code->co_qualname, method->qualname))
        return false;
    Py_ssize_t count = 0;
    for (; method->names[count]; count++)
        if (count == PyTuple_GET_SIZE(code->co_names)
            || PyUnicode_CompareWithASCIIString(PyTuple_GET_ITEM(code->co_names, count),
                                                method->names[count]))
            return false;
    Py_ssize_t folder =
        PyUnicode_Find(code->co_filename, gg_names[GG_NN_FOLDER], 0, PY_SSIZE_T_MAX, -1);
    if (count != PyTuple_GET_SIZE(code->co_names) || folder < 0)
        return false;
    method->code = Py_NewRef(code);
    return true;
}

/* `function` is a member of a type whose version has been noted, and so is pinned. */
GG_INLINE bool
gg_is_nn_method(gg_context *cx, PyObject *function, gg_nn_method *method)
{
    if (!function || !PyFunction_Check(function))
        return false;
    PyObject **code = &((PyFunctionObject *)function)->func_code;
    if (method->code ? *code != method->code : !gg_recognise((PyCodeObject *)*code, method))
        return false;
    GG_NOTE(cx, *code);
    return true;
}

GG_INLINE bool
gg_class_has(gg_context *cx, PyObject *owner, gg_name name, gg_nn_method *method)
{
    return gg_is_nn_method(cx, gg_route_of(Py_TYPE(owner), gg_names[name])->member, method);
}

/* The same, for a method that is called through the instance. */
GG_INLINE bool
gg_instance_has(gg_context *cx, PyObject *owner, gg_name name, gg_nn_method *method)
{
    gg_route *route = gg_route_of(Py_TYPE(owner), gg_names[name]);
    return route->way == GG_BY_INSTANCE && gg_is_nn_method(cx, route->member, method)
           && !gg_own_attr(cx, owner, gg_names[name], NULL);
}

GG_INLINE bool
gg_is_plain_dict(PyObject *found)
{
    return found && found != GG_UNSURE && (PyDict_CheckExact(found) || PyODict_CheckExact(found));
}

/* Module.__getattr__: a parameter, a buffer or a submodule, as a new reference. */
GG_INLINE PyObject *
gg_module_child(gg_context *cx, PyObject *owner, PyObject *name, PyObject *fallback)
{
    static uint16_t hints[GG_NAME_COUNT];
    if (!gg_is_nn_method(cx, fallback, &gg_module_getattr))
        return GG_UNSURE;
    PyObject **values, *own = gg_instance_dict(cx, owner, &values);
    if (!own || own == GG_UNSURE || !PyDict_CheckExact(gg_noted(cx, own, false)))
        return GG_UNSURE;
    GG_UNROLLED
    for (gg_name kind = GG_PARAMETERS; kind <= GG_MODULES; kind++) {
        PyObject *children = gg_hinted_value(cx, own, gg_names[kind], true, &hints[kind]);
        PyObject *child = gg_is_plain_dict(children)
                              ? gg_hinted_value(cx, children, name, false, NULL)
                              : GG_UNSURE;
        if (child)
            return gg_owned(child);
    }
    return NULL;
}

/* `owner._modules`, borrowed from the owner, or NULL if it is not simply a dict there. */
GG_APART PyObject *
gg_submodules(gg_context *cx, PyObject *owner)
{
    gg_route *route = gg_route_of(Py_TYPE(owner), gg_names[GG_MODULES]);
    PyObject *found = route->way == GG_BY_INSTANCE && !route->member
                          ? gg_own_attr(cx, owner, gg_names[GG_MODULES], &route->place)
                          : NULL;
    return found && found != GG_UNSURE && PyDict_CheckExact(found) ? found : NULL;
}

/* The length of a ModuleList, Sequential or ModuleDict, or else -1. */
GG_APART Py_ssize_t
gg_module_len(gg_context *cx, PyObject *owner)
{
    bool is_known = gg_class_has(cx, owner, GG_LEN, &gg_list_len)
                    || gg_class_has(cx, owner, GG_LEN, &gg_sequential_len)
                    || gg_class_has(cx, owner, GG_LEN, &gg_dict_len);
    PyObject *children = is_known ? gg_submodules(cx, owner) : NULL;
    return children ? gg_stored_size(cx, children) : -1;
}

/* `str(index)`, kept for good because a witness may rely on its address. */
GG_INLINE PyObject *
gg_index_name(int64_t index)
{
    static PyObject *names[4096];
    if (index >= (int64_t)(sizeof names / sizeof *names))
        return NULL;
    if (!names[index] && !(names[index] = PyUnicode_FromFormat("%d", (int)index)))
        PyErr_Clear();
    return names[index];
}

/* A subscript of one of the same three. */
GG_APART PyObject *
gg_module_item(gg_context *cx, PyObject *owner, PyObject *key)
{
    PyObject *children, *child = NULL;
    if (!PyLong_CheckExact(key)) {
        if (gg_class_has(cx, owner, GG_GETITEM, &gg_dict_getitem)
            && (children = gg_submodules(cx, owner)))
            child = gg_dict_value(cx, children, key, false);
        return child ? child : GG_UNSURE;
    }
    bool is_list = gg_class_has(cx, owner, GG_GETITEM, &gg_list_getitem);
    bool is_known = is_list
                        ? gg_instance_has(cx, owner, GG_STRING_INDEX, &gg_list_index)
                        : gg_class_has(cx, owner, GG_GETITEM, &gg_sequential_getitem)
                              && gg_instance_has(cx, owner, GG_ITEM_BY_INDEX, &gg_sequential_index);
    int64_t index = gg_int_word(key), length = is_known ? gg_module_len(cx, owner) : -1;
    if (length < 0 || !gg_in_range(length, &index))
        return GG_UNSURE;
    children = gg_submodules(cx, owner);
    if (!is_list)
        return gg_dict_value_at(cx, children, index);
    PyObject *name = gg_index_name(index);
    return name && (child = gg_dict_value(cx, children, name, false)) ? child : GG_UNSURE;
}

#endif
