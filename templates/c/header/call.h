/* Binding a call's arguments, and answering it. */

/* The places of a parameter's name and default among the constants. `*args` and `**kwargs` have no
   name, and are only collected if the frame reads them. */
enum { GG_NAMELESS = -1, GG_REQUIRED = -1, GG_COLLECTED = -2, GG_IGNORED = -3 };

typedef struct {
    int name, otherwise;
} gg_parameter;

typedef struct {
    int count, positional_only, positional, subtree_reads;
    bool has_args, has_kwargs, repeats_reads, has_result;
    const gg_parameter *parameters;
} gg_signature;

GG_COLD bool
gg_refuse_call(gg_state *state, const char *problem, PyObject *name)
{
    PyErr_Format(PyExc_TypeError, "%s() %s %R", state->method.ml_name, problem, name);
    return false;
}

/* The place of the parameter that takes this keyword, or -1. */
GG_APART int
gg_keyword_place(gg_state *state, const gg_signature *signature, PyObject *keyword)
{
    const gg_parameter *parameters = signature->parameters;
    for (int i = signature->positional_only; i < signature->count; i++)
        if (parameters[i].name != GG_NAMELESS && state->k[parameters[i].name] == keyword)
            return i;
    bool is_exact = PyUnicode_CheckExact(keyword); /* and so cheap and safe to hash */
    for (int i = signature->positional_only; i < signature->count; i++) {
        PyObject *name = parameters[i].name == GG_NAMELESS ? NULL : state->k[parameters[i].name];
        if (name && (!is_exact || gg_hash(name) == gg_hash(keyword))
            && !PyUnicode_Compare(name, keyword))
            return i;
    }
    return -1;
}

GG_INLINE bool
gg_bind_keywords(gg_state *state, const gg_signature *signature, PyObject **bound, int given,
                 PyObject *const *values, PyObject *keywords, PyObject *others)
{
    /* Keywords mostly come in the order of the signature. */
    int place = given > signature->positional_only ? given : signature->positional_only;
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(keywords); i++, place++) {
        PyObject *keyword = PyTuple_GET_ITEM(keywords, i);
        int name = place >= signature->positional_only && place < signature->count
                       ? signature->parameters[place].name
                       : GG_NAMELESS;
        if (name == GG_NAMELESS || state->k[name] != keyword)
            place = gg_keyword_place(state, signature, keyword);
        if (GG_LIKELY(place >= 0)) {
            if (GG_UNLIKELY(bound[place] != NULL))
                return gg_refuse_call(state, "got multiple values for argument", keyword);
            bound[place] = values[i];
        } else if (!signature->has_kwargs) {
            return gg_refuse_call(state, "got an unexpected keyword argument", keyword);
        } else if (others && PyDict_SetItem(others, keyword, values[i]) < 0) {
            return false;
        }
    }
    return true;
}

/* Fill `bound` with borrowed references. `collected` owns `*args` and `**kwargs`, even on failure. */
GG_INLINE bool
gg_bind(gg_state *state, const gg_signature *signature, PyObject **bound, PyObject **collected,
        PyObject *const *args, Py_ssize_t count, PyObject *keywords)
{
    const gg_parameter *parameters = signature->parameters;
    int given = count < signature->positional ? count : signature->positional;
    if (GG_UNLIKELY(given < count && !signature->has_args)) {
        PyErr_Format(PyExc_TypeError,
                     "%s() takes at most %d positional arguments but %zd were given",
                     state->method.ml_name, signature->positional, count);
        return false;
    }
    GG_UNROLLED
    for (int i = 0; i < signature->count; i++)
        bound[i] = i < given ? args[i] : NULL;
    if (signature->has_args && parameters[signature->positional].otherwise == GG_COLLECTED
        && !(bound[signature->positional] = collected[0] =
                 gg_new_tuple(args + given, count - given)))
        return false;
    if (signature->has_kwargs && parameters[signature->count - 1].otherwise == GG_COLLECTED
        && !(bound[signature->count - 1] = collected[1] = PyDict_New()))
        return false;
    if (keywords
        && !gg_bind_keywords(state, signature, bound, given, args + count, keywords, collected[1]))
        return false;
    GG_UNROLLED
    for (int i = 0; i < signature->count; i++) {
        if (parameters[i].name == GG_NAMELESS || GG_LIKELY(bound[i] != NULL))
            continue;
        if (parameters[i].otherwise == GG_REQUIRED)
            return gg_refuse_call(state, "is missing the argument",
                                  state->k[parameters[i].name]);
        bound[i] = state->k[parameters[i].otherwise];
    }
    return true;
}

/* A frame's function returns the outcome. A dispatcher calls it with the arguments as they came. */
GG_INLINE PyObject *
gg_answer(gg_context *cx, const gg_signature *signature, int entry, PyObject *const *args,
          Py_ssize_t count, PyObject *keywords)
{
    gg_state *state = cx->state;
    if (GG_UNLIKELY(entry == GG_ERROR))
        return NULL;
    if (signature->has_result && cx->result)
        return state->find ? gg_call_made(cx, args, count, keywords) : cx->result;
    PyObject *outcome = signature->has_result && cx->target ? cx->target : state->outcomes[entry];
    return (entry == GG_MISS ? state->calls_on_miss : state->is_dispatcher)
               ? PyObject_Vectorcall(outcome, args, count, keywords)
               : Py_NewRef(outcome);
}

/* Bind the arguments and check them. This declares `cx` and `entry`. */
#define GG_CHECK_CALL(signature, check, size)                                            \
    gg_context cx = {.k = state->k,                                                      \
                     .state = state,                                                     \
                     .subtree_reads = signature.subtree_reads,                           \
                     .repeats_reads = signature.repeats_reads};                          \
    PyObject *bound[size + 1], *collected[2] = {NULL, NULL};                             \
    bool is_bound = !keywords && count == size && signature.positional == size;          \
    int entry = GG_ERROR;                                                                \
    if (is_bound || gg_bind(state, &signature, bound, collected, args, count, keywords)) \
        entry = check(&cx, is_bound ? args : bound);                                     \
    if (signature.repeats_reads && cx.memory)                                            \
        gg_forget(cx.memory);                                                            \
    Py_XDECREF(collected[0]);                                                            \
    Py_XDECREF(collected[1])

#define GG_ENTRY_POINT(name, signature, check, size)                                       \
    static PyObject *name(PyObject *self, PyObject *const *args, Py_ssize_t count,         \
                          PyObject *keywords)                                              \
    {                                                                                      \
        gg_state *state = (gg_state *)self;                                                \
        Py_INCREF(self); /* a functools.partial only lends it, and may be given another */ \
        GG_CHECK_CALL(signature, check, size);                                             \
        PyObject *answer = gg_answer(&cx, &signature, entry, args, count, keywords);       \
        Py_DECREF(self);                                                                   \
        return answer;                                                                     \
    }
