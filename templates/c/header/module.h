/* The extension module around the frames.

   On import the module runs its Python part. That evaluates the operands, there or in `bind`, and
   gives them to `__native__[0]`, which makes the frames. `__native__[1]` makes a dispatcher, and
   `__native__[2]` is a module of the helpers in Python that this one has built in. */

typedef struct {
    PyMethodDef method;
    int entries;
} gg_frame;

#define GG_FRAME(name, parameters, call, entries)                                         \
    {{name, (PyCFunction)(void (*)(void))call, METH_FASTCALL | METH_KEYWORDS,             \
      name "(" parameters ")\n--\n\nThe number or result of the first entry that holds."}, \
     entries}
#define GG_NO_MORE_FRAMES {{NULL, NULL, 0, NULL}, 0}

/* Like a tuple, a state needs no tp_clear: a cycle through it also runs through something mutable. */
static int
gg_state_traverse(PyObject *self, visitproc visit, void *arg)
{
    Py_VISIT(((gg_state *)self)->constants);
    Py_VISIT(((gg_state *)self)->results);
    Py_VISIT(((gg_state *)self)->origin);
    Py_VISIT(((gg_state *)self)->find);
    Py_VISIT(((gg_state *)self)->kept);
    return 0;
}

static void
gg_state_dealloc(PyObject *self)
{
    PyObject_GC_UnTrack(self);
    Py_DECREF(((gg_state *)self)->constants);
    Py_DECREF(((gg_state *)self)->results);
    Py_XDECREF(((gg_state *)self)->origin);
    Py_XDECREF(((gg_state *)self)->label);
    Py_XDECREF(((gg_state *)self)->find);
    Py_XDECREF(((gg_state *)self)->kept);
    gg_free_witnesses(((gg_state *)self)->witnesses);
    PyObject_GC_Del(self);
}

static PyObject *
gg_get_origin(PyObject *self, void *closure GG_UNUSED)
{
    PyObject *origin = ((gg_state *)self)->origin;
    return Py_NewRef(origin ? origin : Py_None);
}

static int
gg_set_origin(PyObject *self, PyObject *origin, void *closure GG_UNUSED)
{
    if (((gg_state *)self)->origin) {
        PyErr_SetString(PyExc_AttributeError, "__guardgen__ is already set");
        return -1;
    }
    ((gg_state *)self)->origin = Py_XNewRef(origin);
    return 0;
}

/* The function's name and its docstring, in place of those that it was compiled with. */
static int
gg_set_label(PyObject *self, PyObject *label, void *closure GG_UNUSED)
{
    gg_state *state = (gg_state *)self;
    const char *name, *doc;
    if (state->label || !label || !PyTuple_CheckExact(label))
        return PyErr_SetString(PyExc_AttributeError, "the label is a pair, and is set once"), -1;
    if (!PyArg_ParseTuple(label, "ss", &name, &doc))
        return -1;
    state->label = Py_NewRef(label);
    state->method.ml_name = name;
    state->method.ml_doc = doc;
    return 0;
}

static PyTypeObject gg_state_type = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "guardgen.Guards",
    .tp_basicsize = sizeof(gg_state),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
    .tp_traverse = gg_state_traverse,
    .tp_dealloc = gg_state_dealloc,
    .tp_getset = (PyGetSetDef[]){{"__guardgen__", gg_get_origin, gg_set_origin, NULL, NULL},
                                 {"label", NULL, gg_set_label, NULL, NULL},
                                 {0}},
};

/* Takes over the reference to `results`, which may be NULL after a failure. */
GG_COLD PyObject *
gg_new_function(PyMethodDef *method, PyObject *constants, PyObject *results)
{
    gg_state *state = results ? PyObject_GC_New(gg_state, &gg_state_type) : NULL;
    if (!state) {
        Py_XDECREF(results);
        return NULL;
    }
    state->constants = Py_NewRef(constants);
    state->results = results;
    state->origin = state->label = NULL;
    state->method = *method;
    state->witnesses = NULL;
    state->k = ((PyTupleObject *)constants)->ob_item;
    state->outcomes = ((PyTupleObject *)results)->ob_item + 1;
    state->is_dispatcher = state->calls_on_miss = false;
    state->keys = state->find = state->kept = NULL;
    PyObject_GC_Track(state);
    PyObject *function = PyCFunction_New(&state->method, (PyObject *)state);
    Py_DECREF(state);
    return function;
}

/* None, then each entry's number, so that returning one never allocates. */
GG_COLD PyObject *
gg_new_numbers(int entries)
{
    PyObject *numbers = PyTuple_New(entries + 1);
    for (int entry = GG_MISS; numbers && entry < entries; entry++) {
        PyObject *number = entry == GG_MISS ? Py_NewRef(Py_None) : PyLong_FromLong(entry);
        PyTuple_SET_ITEM(numbers, entry + 1, number);
        if (!number)
            Py_CLEAR(numbers);
    }
    return numbers;
}

GG_COLD PyObject *
gg_new_frames(PyObject *given, Py_ssize_t count, gg_frame *frame, const gg_table *const *table)
{
    if (!PyTuple_CheckExact(given) || PyTuple_GET_SIZE(given) != count)
        return PyErr_Format(PyExc_TypeError, "expected a tuple of %zd constants", count);
    PyObject *constants = gg_new_tuple(((PyTupleObject *)given)->ob_item, count);
    for (; constants && *table; table++) {
        PyObject **items = ((PyTupleObject *)constants)->ob_item,
                 *index = gg_new_index(*table, items);
        if (index)
            Py_SETREF(items[(*table)->index], index);
        else
            Py_CLEAR(constants);
    }
    PyObject *functions = constants ? PyList_New(0) : NULL;
    for (; functions && frame->method.ml_name; frame++) {
        PyObject *function =
            gg_new_function(&frame->method, constants, gg_new_numbers(frame->entries));
        if (!function || PyList_Append(functions, function) < 0)
            Py_CLEAR(functions);
        Py_XDECREF(function);
    }
    Py_XDECREF(constants);
    return functions;
}

/* A frame's function again, which calls `on_miss` on a miss. On a hit it calls the entry's target
   if `targets` is a tuple, or the key's if `find` is not None, and otherwise returns as before. */
GG_COLD PyObject *
gg_join(PyObject *module GG_UNUSED, PyObject *args)
{
    PyObject *guard, *has_result, *targets, *on_miss, *find;
    if (!PyArg_ParseTuple(args, "O!OOOO", &PyCFunction_Type, &guard, &has_result, &targets,
                          &on_miss, &find))
        return NULL;
    gg_state *state = (gg_state *)PyCFunction_GET_SELF(guard);
    bool has_targets = PyTuple_Check(targets);
    if (!state || !Py_IS_TYPE(state, &gg_state_type)
        || (has_targets && PyTuple_GET_SIZE(targets) + 1 != PyTuple_GET_SIZE(state->results)))
        return PyErr_Format(PyExc_TypeError, "expected a frame of this module, and its targets");
    PyObject *results = PyTuple_New(PyTuple_GET_SIZE(state->results));
    for (Py_ssize_t i = 0; results && i < PyTuple_GET_SIZE(results); i++) {
        PyObject *hit = i && has_targets ? PyTuple_GET_ITEM(targets, i - 1) : state->outcomes[i - 1];
        PyTuple_SET_ITEM(results, i, Py_NewRef(i ? hit : on_miss));
    }
    PyObject *joined = gg_new_function(&state->method, state->constants, results), *label = state->label;
    if (!joined)
        return NULL;
    state = (gg_state *)PyCFunction_GET_SELF(joined);
    state->label = Py_XNewRef(label);
    state->calls_on_miss = true;
    state->is_dispatcher = has_targets || find != Py_None;
    if (find != Py_None) {
        state->find = Py_NewRef(find);
        if (!(state->kept = PyList_New(0)))
            Py_CLEAR(joined);
    }
    return joined;
}

GG_COLD bool
gg_run_in(PyObject *module, const char *source, const char *file)
{
    PyObject *globals = PyModule_GetDict(module), *result = NULL;
    PyObject *code = Py_CompileString(source, file, Py_file_input);
    if (code && PyDict_SetItemString(globals, "__builtins__", gg_builtins) == 0)
        result = PyEval_EvalCode(code, globals, globals);
    bool has_run = result != NULL;
    Py_XDECREF(code);
    Py_XDECREF(result);
    return has_run;
}

GG_COLD bool
gg_run_python(PyObject *module, const char *helpers, const char *source, const char *file,
              PyMethodDef *native)
{
    PyObject *makers = Py_BuildValue("NNN", PyCFunction_New(&native[0], NULL),
                                     PyCFunction_New(&native[1], NULL),
                                     PyModule_New("guardgen_runtime"));
    bool has_run = makers && gg_run_in(PyTuple_GET_ITEM(makers, 2), helpers, "<guardgen_runtime.h>")
                   && PyModule_AddObjectRef(module, "__native__", makers) == 0
                   && gg_run_in(module, source, file);
    Py_XDECREF(makers);
    return has_run;
}

/* The state type and the libraries' types are static, so there is one interpreter. */
#if PY_VERSION_HEX >= 0x030D0000
#define GG_SUPPORT                                                              \
    {Py_mod_multiple_interpreters, Py_MOD_MULTIPLE_INTERPRETERS_NOT_SUPPORTED}, \
    {Py_mod_gil, Py_MOD_GIL_NOT_USED},
#else
#define GG_SUPPORT
#endif

/* The last step of an import. A header may redefine it. */
#define GG_FINISH(module) true

#define GG_MODULE(name, import_libraries)                                                         \
    static PyObject *gg_make_frames(PyObject *module GG_UNUSED, PyObject *constants)              \
    {                                                                                             \
        return gg_new_frames(constants, GG_CONSTANT_COUNT, gg_frames, gg_tables);                 \
    }                                                                                             \
    static int gg_start(PyObject *module)                                                         \
    {                                                                                             \
        static PyMethodDef native[] = {                                                           \
            {"frames", gg_make_frames, METH_O, NULL},                                             \
            {"join", gg_join, METH_VARARGS, NULL},                                                \
        };                                                                                        \
        bool is_ready = PyType_Ready(&gg_state_type) == 0 && gg_import() && import_libraries;     \
        const char *file = "<" #name ".c>";                                                       \
        is_ready = is_ready && gg_run_python(module, gg_helpers, gg_python, file, native);        \
        return is_ready && GG_FINISH(module) ? 0 : -1;                                            \
    }                                                                                             \
    PyMODINIT_FUNC PyInit_##name(void)                                                            \
    {                                                                                             \
        static PyModuleDef_Slot slots[] = {{Py_mod_exec, (void *)gg_start}, GG_SUPPORT {0, NULL}}; \
        static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = #name,                  \
                                         .m_slots = slots};                                       \
        return PyModuleDef_Init(&definition);                                                     \
    }

/* The globals that a script leaves. It is given the build of a library as `built_for`. */
GG_COLD PyObject *
gg_run_script(const char *script, const char *build)
{
    PyObject *names =
        Py_BuildValue("{sssO}", "built_for", build, "__builtins__", PyEval_GetBuiltins());
    PyObject *result = names ? PyRun_String(script, Py_file_input, names, names) : NULL;
    if (!result)
        Py_CLEAR(names);
    Py_XDECREF(result);
    return names;
}
