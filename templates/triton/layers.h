/* `Heuristics.run` and `Autotuner.run`, which add keywords to a call and pass it on.

   They remember nothing: each launch reads the heuristics, the autotuner's cache and the winning
   configuration as they are now. Whatever is unusual is left to Triton, before anything is done. */

static PyObject *run(PyObject *kernel, const Call *call);

/* A call with room for more keywords. It owns what has been added. */
typedef struct {
    Call call;
    PyObject **values, **keywords, **owned;
    Py_ssize_t owned_count;
} Longer;

static inline void
release_longer(Longer *longer)
{
    while (longer->owned_count)
        Py_DECREF(longer->owned[--longer->owned_count]);
}

#define LONGER(name, shorter, room)                                                        \
    PyObject *name##_values[size_of(shorter) + (room) + 1];                                \
    PyObject *name##_keywords[(shorter)->keyword_count + (room) + 1];                      \
    PyObject *name##_owned[2 * (room) + 1];                                                \
    __attribute__((cleanup(release_longer))) Longer name =                                 \
        lengthened(shorter, name##_values, name##_keywords, name##_owned)

static inline Longer
lengthened(const Call *call, PyObject **values, PyObject **keywords, PyObject **owned)
{
    for (Py_ssize_t i = 0; i < size_of(call); i++)
        values[i] = call->values[i];
    for (Py_ssize_t i = 0; i < call->keyword_count; i++)
        keywords[i] = call->keywords[i];
    Call same = {call->grid, values, keywords, call->count, call->keyword_count};
    return (Longer){same, values, keywords, owned, 0};
}

/* `kwargs[keyword] = value`. False if that replaced one. */
static inline bool
set_keyword(Longer *longer, PyObject *keyword, PyObject *value)
{
    Call *call = &longer->call;
    Py_ssize_t place = place_of(keyword, call->keywords, call->keyword_count);
    bool is_new = place < 0;
    if (is_new)
        longer->keywords[place = call->keyword_count++] = keyword;
    longer->values[call->count + place] = value;
    longer->owned[longer->owned_count++] = Py_NewRef(keyword);
    longer->owned[longer->owned_count++] = Py_NewRef(value);
    return is_new;
}

static inline bool
can_be_added(PyObject *keyword)
{
    return PyUnicode_CheckExact(keyword) && !is_reserved(keyword);
}

/* `layer.fn.run(...)` */
static inline PyObject *
run_inner(PyObject *layer, const Call *call)
{
    OWNED *inner = ATTRIBUTE(layer, fn);
    if (!inner || Py_EnterRecursiveCall(" while launching a kernel"))
        return NULL;
    PyObject *result = run(inner, call);
    Py_LeaveRecursiveCall();
    return result;
}

/* The layer's names for the positional arguments, or NULL without an exception. */
static inline PyObject *
argument_names(PyObject *layer, const Call *call)
{
    PyObject *list = ATTRIBUTE(layer, arg_names);
    if (list && is_names(list) && Py_SIZE(list) >= call->count)
        return list;
    PyErr_Clear();
    Py_XDECREF(list);
    return NULL;
}

/* ---- Heuristics ---- */

static PyObject *
run_heuristics(PyObject *layer, const Call *call)
{
    OWNED *parameters = argument_names(layer, call), *all = ATTRIBUTE(layer, values);
    Py_ssize_t count = all && PyDict_CheckExact(all) ? PyDict_GET_SIZE(all) : MOST_ARGUMENTS;
    bool is_usual = parameters && size_of(call) + count < MOST_ARGUMENTS;
    PyObject *keyword, *heuristic;
    for (Py_ssize_t at = 0; is_usual && PyDict_Next(all, &at, &keyword, NULL);)
        is_usual = can_be_added(keyword);
    if (GG_UNLIKELY(!is_usual))
        return PyErr_Clear(), run_in_python(setup.run_heuristics, layer, call);

    /* A tuple, since a heuristic could change the list. */
    OWNED *positional = gg_new_tuple(PySequence_Fast_ITEMS(parameters), call->count);
    if (!positional)
        return NULL;
    PyObject *keys[size_of(call) + count + 2], *values[size_of(call) + count + 2];
    memcpy(keys, ((PyTupleObject *)positional)->ob_item, call->count * sizeof *keys);
    LONGER(longer, call, count);
    for (Py_ssize_t at = 0, done = 0; PyDict_Next(all, &at, &keyword, &heuristic); done++) {
        if (done == count || PyDict_GET_SIZE(all) != count || !can_be_added(keyword))
            return PyErr_Format(PyExc_RuntimeError, "dictionary changed size during iteration");
        OWNED *name = Py_NewRef(keyword), *function = Py_NewRef(heuristic);
        spell_out(&longer.call, values, keys + call->count);
        OWNED *arguments = new_dict(keys, values, size_of(&longer.call) + 2);
        OWNED *value = arguments ? call_quickly(function, &arguments, 1) : NULL;
        if (!value)
            return NULL;
        set_keyword(&longer, name, value);
    }
    return run_inner(layer, &longer.call);
}

/* ---- Autotuner ---- */

/* `str(value.dtype)`, or NULL: without an exception if the value has no dtype. */
static inline PyObject *
dtype_text(PyObject *value)
{
    if (PyLong_CheckExact(value) || PyFloat_CheckExact(value) || PyBool_Check(value)
        || PyUnicode_CheckExact(value) || PyTuple_CheckExact(value) || value == Py_None)
        return NULL;
    PyObject **known = NULL;
#ifdef GUARDGEN_TORCH_H
    static PyObject *texts[INT8_MAX + 1];
    if (is_plain_tensor(value)) {
        gg_tensor tensor = gg_torch_read(value);
        known = tensor.is_dense && tensor.dtype >= 0 ? &texts[tensor.dtype] : NULL;
    }
#endif
    if (known && *known)
        return Py_NewRef(*known);
    OWNED *dtype = PyObject_GetAttr(value, names.dtype);
    if (!dtype && PyErr_ExceptionMatches(PyExc_AttributeError))
        PyErr_Clear();
    PyObject *text = dtype ? PyObject_Str(dtype) : NULL;
    if (known && text)
        Py_XSETREF(*known, Py_NewRef(text));
    return text;
}

/* The arguments that `keys` names, then the dtype of each argument that has one. */
static inline PyObject *
tuning_key(const Call *call, PyObject *parameters, PyObject *keys)
{
    PyObject *items[Py_SIZE(keys) + size_of(call) + 1], *arguments[size_of(call) + 1];
    PyObject *given[size_of(call) + 1], **known = PySequence_Fast_ITEMS(parameters);
    Py_ssize_t count = 0, size = 0;
    for (; count < call->count; count++)
        given[count] = known[count], arguments[count] = call->values[count];
    for (Py_ssize_t i = 0; i < call->keyword_count; i++) {
        if (place_of(call->keywords[i], known, Py_SIZE(parameters)) >= 0)
            given[count] = call->keywords[i], arguments[count++] = call->values[call->count + i];
    }
    for (Py_ssize_t i = 0; i < Py_SIZE(keys); i++) {
        Py_ssize_t place = place_of(PySequence_Fast_ITEMS(keys)[i], given, count);
        if (place >= 0)
            items[size++] = Py_NewRef(arguments[place]);
    }
    bool has_failed = false;
    for (Py_ssize_t i = 0; i < count && !has_failed; i++) {
        if ((items[size] = dtype_text(arguments[i])))
            size++;
        else
            has_failed = !PyLong_CheckExact(arguments[i]) && PyErr_Occurred();
    }
    PyObject *key = has_failed ? NULL : gg_new_tuple(items, size);
    while (size)
        Py_DECREF(items[--size]);
    return key;
}

/* The configuration that has won for these arguments, or NULL. */
static inline PyObject *
winner(PyObject *tuner, const Call *call, PyObject *parameters)
{
    OWNED *configs = ATTRIBUTE(tuner, configs);
    if (!configs || !(PyList_CheckExact(configs) || PyTuple_CheckExact(configs)))
        return NULL;
    if (Py_SIZE(configs) < 2)
        return Py_SIZE(configs) ? Py_NewRef(PySequence_Fast_ITEMS(configs)[0]) : NULL;
    OWNED *cache = ATTRIBUTE(tuner, cache);
    OWNED *keys = cache && PyDict_CheckExact(cache) ? ATTRIBUTE(tuner, keys) : NULL;
    bool is_usual = keys && is_names(keys) && Py_SIZE(keys) < MOST_ARGUMENTS;
    OWNED *key = is_usual ? tuning_key(call, parameters, keys) : NULL;
    return key ? Py_XNewRef(PyDict_GetItemWithError(cache, key)) : NULL;
}

enum { CONFIG_OPTIONS = 5 };

/* Add `config.all_kwargs()`. False if a keyword is there already. */
static inline bool
configure(Longer *longer, PyObject *config, PyObject *constants)
{
    PyObject *keyword, *value;
    for (Py_ssize_t at = 0; PyDict_Next(constants, &at, &keyword, &value);)
        if (!can_be_added(keyword) || !set_keyword(longer, keyword, value))
            return false;
    PyObject *options[CONFIG_OPTIONS] = {names.num_warps, names.num_ctas, names.num_stages,
                                         names.maxnreg, names.ir_override};
    static Memo memos[CONFIG_OPTIONS];
    for (int i = 0; i < CONFIG_OPTIONS; i++) {
        OWNED *option = attribute(config, options[i], &memos[i]);
        if (!option || (option != Py_None && !set_keyword(longer, options[i], option)))
            return false;
    }
    return true;
}

/* Triton tunes, runs a configuration's hook, and raises the errors. */
GG_APART PyObject *
leave_to_autotuner(PyObject *tuner, const Call *call)
{
    return gg_forgive() == GG_ERROR ? NULL : run_in_python(setup.run_autotuner, tuner, call);
}

static PyObject *
run_autotuner(PyObject *tuner, const Call *call)
{
    OWNED *parameters = argument_names(tuner, call);
    OWNED *positional =
        parameters ? new_dict(PySequence_Fast_ITEMS(parameters), call->values, call->count) : NULL;
    OWNED *config = positional ? winner(tuner, call, parameters) : NULL;
    bool is_plain = config && setup.all_kwargs != Py_None
                    && METHOD(config, all_kwargs) == setup.all_kwargs;
    OWNED *hook = is_plain ? ATTRIBUTE(config, pre_hook) : NULL;
    OWNED *constants = hook == Py_None ? ATTRIBUTE(config, kwargs) : NULL;
    if (!constants || !PyDict_CheckExact(constants)
        || size_of(call) + PyDict_GET_SIZE(constants) + CONFIG_OPTIONS >= MOST_ARGUMENTS)
        return leave_to_autotuner(tuner, call);
    LONGER(longer, call, PyDict_GET_SIZE(constants) + CONFIG_OPTIONS);
    if (!configure(&longer, config, constants))
        return leave_to_autotuner(tuner, call);
    if (PyObject_SetAttr(tuner, names.nargs, positional) < 0
        || PyObject_SetAttr(tuner, names.best_config, config) < 0)
        return NULL;
    PyObject *result = run_inner(tuner, &longer.call);
    if (result && PyObject_SetAttr(tuner, names.nargs, Py_None) < 0)
        Py_CLEAR(result);
    return result;
}

/* `kernel.run(...)`, natively unless a subclass, the instance or a patch has another `run`. */
static PyObject *
run(PyObject *kernel, const Call *call)
{
    static Memo memos[8]; /* the layers of one kernel are of several classes */
    Memo *memo = &memos[Py_TYPE(kernel)->tp_version_tag % Py_ARRAY_LENGTH(memos)];
    PyObject *its_run = is_open ? method(kernel, names.run, memo) : NULL;
    if (GG_LIKELY(its_run == native_run_function))
        return run_function(kernel, call);
    if (its_run == native_run_autotuner)
        return run_autotuner(kernel, call);
    if (its_run == setup.run_heuristics && its_run != Py_None)
        return run_heuristics(kernel, call);
    return run_in_python(NULL, kernel, call);
}
