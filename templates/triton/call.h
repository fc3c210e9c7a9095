/* A launch on its way through the layers of a kernel, and back into Python. */

/* Arguments are copied to the stack, so a call with more than this is left to Triton. */
enum { MOST_ARGUMENTS = 1024 };

/* `run(*values[:count], grid=grid, warmup=False, **dict(zip(keywords, values[count:])))`.
   It owns nothing. */
typedef struct {
    PyObject *grid;
    PyObject *const *values, *const *keywords;
    Py_ssize_t count, keyword_count;
} Call;

static inline Py_ssize_t
size_of(const Call *call)
{
    return call->count + call->keyword_count;
}

static inline bool
is_reserved(PyObject *keyword)
{
    return same_name(keyword, names.grid) || same_name(keyword, names.warmup);
}

/* Spell the call out: `values` gets all of them, and `keywords` has `grid` and `warmup` first. */
static inline void
spell_out(const Call *call, PyObject **values, PyObject **keywords)
{
    for (Py_ssize_t i = 0; i < call->count; i++)
        *values++ = call->values[i];
    *keywords++ = names.grid, *values++ = call->grid;
    *keywords++ = names.warmup, *values++ = Py_False;
    for (Py_ssize_t i = 0; i < call->keyword_count; i++)
        *keywords++ = call->keywords[i], *values++ = call->values[call->count + i];
}

/* Hand the call to this function of Triton's, or with NULL to whatever `kernel.run` is. */
static PyObject *
run_in_python(PyObject *function, PyObject *kernel, const Call *call)
{
    PyObject *values[size_of(call) + 3], *keywords[call->keyword_count + 2];
    values[0] = kernel;
    spell_out(call, values + 1, keywords);
    OWNED *tuple = gg_new_tuple(keywords, call->keyword_count + 2);
    if (!tuple)
        return NULL;
    return function ? PyObject_Vectorcall(function, values, call->count + 1, tuple)
                    : PyObject_VectorcallMethod(names.run, values, call->count + 1, tuple);
}

/* `function(kernel, compiled, variant, args, kwargs)`, which Dynamo must not trace. */
GG_COLD bool
tell_host(PyObject *function, PyObject *kernel, PyObject *compiled, PyObject *variant,
          const Call *call)
{
    OWNED *callee = Py_NewRef(function), *set_eval_frame = Py_NewRef(setup.set_eval_frame);
    OWNED *args = gg_new_tuple(call->values, call->count);
    OWNED *kwargs = args ? dict_by_insertion(call->keywords, call->values + call->count,
                                             call->keyword_count)
                         : NULL;
    OWNED *tracer = kwargs ? PyObject_CallOneArg(set_eval_frame, Py_None) : NULL;
    if (!tracer)
        return false;
    OWNED *result =
        PyObject_CallFunctionObjArgs(callee, kernel, compiled, variant, args, kwargs, NULL);
    PyObject *kind, *error, *traceback;
    PyErr_Fetch(&kind, &error, &traceback);
    OWNED *previous GG_UNUSED = PyObject_CallOneArg(set_eval_frame, tracer);
    PyErr_Restore(kind, error, traceback);
    return result != NULL;
}
