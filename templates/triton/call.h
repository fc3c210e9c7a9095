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

/* `function(kernel, compiled, variant, args, kwargs)` */
GG_COLD bool
tell_host(PyObject *function, PyObject *kernel, PyObject *compiled, PyObject *variant,
          const Call *call)
{
    OWNED *callee = Py_NewRef(function), *args = gg_new_tuple(call->values, call->count);
    OWNED *kwargs = args ? dict_by_insertion(call->keywords, call->values + call->count,
                                             call->keyword_count)
                         : NULL;
    OWNED *result = kwargs ? PyObject_CallFunctionObjArgs(callee, kernel, compiled, variant, args,
                                                          kwargs, NULL)
                           : NULL;
    return result != NULL;
}

typedef PyObject *(*Run)(PyObject *kernel, const Call *call);

GG_COLD PyObject *
run_with_dynamo_off(Run run, PyObject *kernel, const Call *call)
{
    OWNED *set_eval_frame = Py_NewRef(setup.set_eval_frame);
    OWNED *tracer = PyObject_CallOneArg(set_eval_frame, Py_None);
    if (!tracer)
        return NULL;
    PyObject *result = run(kernel, call), *kind, *error, *traceback;
    PyErr_Fetch(&kind, &error, &traceback);
    OWNED *previous GG_UNUSED = PyObject_CallOneArg(set_eval_frame, tracer);
    PyErr_Restore(kind, error, traceback);
    return result;
}

/* A function that torch.compile has given up on runs with Dynamo still watching for new frames.
   It would trace those of the launch, down to Triton's compiler. */
static inline PyObject *
run_untraced(Run run, PyObject *kernel, const Call *call)
{
    bool is_watched = _PyInterpreterState_GetEvalFrameFunc(interpreter) != _PyEval_EvalFrameDefault;
    return GG_UNLIKELY(is_watched) ? run_with_dynamo_off(run, kernel, call) : run(kernel, call);
}
