/* What guardgen/hosts/triton hands to the launcher, and small reads of Python objects. */

/* Each of these structs is the first items of the named tuple of the same name. */
#define FIELDS(Type, tuple) ((const Type *)((PyTupleObject *)(tuple))->ob_item)

typedef struct {
    PyObject *driver, *slow_device, *fast_device, *set_eval_frame;
    PyObject *run_function, *run_autotuner, *run_heuristics, *all_kwargs;
    PyObject *launch, *launch_unwatched;
    PyObject *site_type, *spares, *tuning, *learn, *audit;
} Setup;

typedef struct {
    PyObject *forms, *seen;
} Site;

typedef struct {
    PyObject *count, *keywords, *parameters, *places, *defaults, *tables;
} Form;

typedef struct {
    PyObject *places, *front;
} Table;

typedef struct {
    PyObject *compiled, *key, *frames, *plan, *counts;
} Variant;

typedef struct {
    PyObject *compiled, *misses, *counts;
} Seen;

enum { CALLS, FALLBACKS };         /* among counts */
enum { IS_UNWATCHED, IS_CURRENT }; /* among frames */

static PyObject *setup_tuple;
static Setup setup;
static bool is_open;
static PyInterpreterState *interpreter;
static PyObject *native_run_function, *native_run_autotuner;

#define EACH_NAME(DO)                                                                       \
    DO(__call__) DO(_active) DO(_guardgen) DO(all_kwargs) DO(arg_names) DO(best_config)     \
    DO(cache) DO(configs) DO(data_ptr) DO(device_caches) DO(dtype) DO(fn)                   \
    DO(get_current_device) DO(get_current_stream) DO(grid) DO(ir_override) DO(keys)         \
    DO(kwargs) DO(maxnreg) DO(nargs) DO(num_ctas) DO(num_stages) DO(num_warps) DO(pre_hook) \
    DO(run) DO(values) DO(warmup)
#define DECLARE(name) PyObject *name;
static struct {
    EACH_NAME(DECLARE)
} names;

static void
release_variable(PyObject **variable)
{
    Py_XDECREF(*variable);
}

/* A variable that owns its object, or is NULL, until the end of its block. */
#define OWNED __attribute__((cleanup(release_variable))) PyObject

#define BY_FOURS _Pragma("GCC unroll 4")

static inline uint64_t *
counters(PyObject *view)
{
    return PyMemoryView_GET_BUFFER(view)->buf;
}

/* Borrowed, or None. */
static inline PyObject *
referent(PyObject *reference)
{
    PyObject *object = ((PyWeakReference *)reference)->wr_object;
    return Py_REFCNT(object) > 0 ? object : Py_None;
}

/* PyObject_Vectorcall, without its call and its check of the result. */
static inline PyObject *
call_quickly(PyObject *function, PyObject *const *args, size_t count)
{
    PyTypeObject *type = Py_TYPE(function);
    vectorcallfunc call = type->tp_flags & Py_TPFLAGS_HAVE_VECTORCALL
                              ? *(vectorcallfunc *)((char *)function + type->tp_vectorcall_offset)
                              : NULL;
    return (call ? call : PyObject_Vectorcall)(function, args, count, NULL);
}

/* What one place in the code remembers about a name: the member that the latest class had for it,
   and where among its attributes the latest instance had it. */
typedef struct {
    unsigned int version;
    uint16_t place;
    PyObject *member;
} Memo;

#define MEMO ({ static Memo memo; &memo; })

/* Each gives a borrowed reference or NULL, but ATTRIBUTE is `owner.name`. */
#define STORED(owner, name) stored(owner, names.name, MEMO)
#define METHOD(owner, name) method(owner, names.name, MEMO)
#define ATTRIBUTE(owner, name) attribute(owner, names.name, MEMO)

GG_COLD PyObject *
stored_in_dict(PyObject *owner, PyObject *name)
{
    OWNED *dict = PyObject_GenericGetDict(owner, NULL);
    PyErr_Clear();
    return dict ? PyDict_GetItem(dict, name) : NULL;
}

/* What the instance itself has under the name. */
GG_INLINE PyObject *
stored(PyObject *owner, PyObject *name, Memo *memo GG_UNUSED)
{
#if GG_KNOWN_LAYOUT
    PyObject *value = gg_own_attr(NULL, owner, name, &memo->place);
    if (GG_LIKELY(value != GG_UNSURE))
        return value;
#endif
    return stored_in_dict(owner, name);
}

/* What its class has under the name, or None if the class has its own way to find attributes. */
GG_INLINE PyObject *
member(PyObject *owner, PyObject *name, Memo *memo)
{
    PyTypeObject *type = Py_TYPE(owner);
    if (GG_UNLIKELY(!GG_KNOWN_LAYOUT || !memo->version || memo->version != type->tp_version_tag)) {
        bool is_plain = type->tp_getattro == PyObject_GenericGetAttr;
        memo->member = is_plain ? _PyType_Lookup(type, name) : Py_None;
        memo->version = type->tp_version_tag;
    }
    return memo->member;
}

/* The member that `owner.name` would bind, unless the instance hides it. */
GG_INLINE PyObject *
method(PyObject *owner, PyObject *name, Memo *memo)
{
    return stored(owner, name, memo) ? NULL : member(owner, name, memo);
}

GG_INLINE PyObject *
attribute(PyObject *owner, PyObject *name, Memo *memo)
{
    PyObject *own = member(owner, name, memo) ? NULL : stored(owner, name, memo);
    return GG_LIKELY(own) ? Py_NewRef(own) : PyObject_GetAttr(owner, name);
}

/* A dict's stored value: borrowed, or NULL. */
GG_INLINE PyObject *
value_in(PyObject *dict, PyObject *key)
{
    if (!dict || !PyDict_Check(dict))
        return NULL;
#if GG_KNOWN_LAYOUT
    PyObject *value = gg_dict_value(NULL, dict, key, false);
    if (GG_LIKELY(value != GG_UNSURE))
        return value;
#endif
    return PyDict_GetItem(dict, key);
}

#ifdef GUARDGEN_TORCH_H
static inline bool
is_plain_tensor(PyObject *value)
{
    return Py_IS_TYPE(value, gg_tensor_type) || Py_IS_TYPE(value, gg_parameter_type);
}
#endif

/* Of two strs. Most names are interned, and so are equal only if they are one object. */
static inline bool
same_name(PyObject *a, PyObject *b)
{
    bool are_interned = PyUnicode_CHECK_INTERNED(a) && PyUnicode_CHECK_INTERNED(b);
    return a == b || (GG_UNLIKELY(!are_interned) && !PyUnicode_Compare(a, b));
}

/* The name's place among these, or -1. */
static inline Py_ssize_t
place_of(PyObject *name, PyObject *const *among, Py_ssize_t count)
{
    for (Py_ssize_t i = 0; i < count; i++)
        if (same_name(name, among[i]))
            return i;
    return -1;
}

/* Whether the value is a list or a tuple of strs. */
static inline bool
is_names(PyObject *value)
{
    if (!PyList_CheckExact(value) && !PyTuple_CheckExact(value))
        return false;
    for (Py_ssize_t i = 0; i < Py_SIZE(value); i++)
        if (!PyUnicode_CheckExact(PySequence_Fast_ITEMS(value)[i]))
            return false;
    return true;
}
