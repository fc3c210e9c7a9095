/* What all the rest builds on. */

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* gcc follows paths on which a value is True in one entry and a str in the next. */
#if __GNUC__ >= 11 && !defined(__clang__)
#pragma GCC diagnostic ignored "-Wstringop-overread"
#endif

#define GG_UNUSED __attribute__((unused))
#define GG_INLINE static inline __attribute__((always_inline, unused))
#define GG_APART static __attribute__((noinline, unused))
#define GG_COLD static __attribute__((cold, noinline, unused))
#define GG_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define GG_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define GG_UNROLLED _Pragma("GCC unroll 64")

/* Whether the layouts below describe this interpreter. On any other, reads go through the C API. */
#if PY_VERSION_HEX >= 0x030B0000 && PY_VERSION_HEX < 0x03100000 && SIZEOF_VOID_P == 8 \
    && !defined(Py_GIL_DISABLED) && !defined(Py_TRACE_REFS)
#define GG_KNOWN_LAYOUT 1
#else
#define GG_KNOWN_LAYOUT 0
#endif

/* -DGG_NO_WITNESSES leaves the stateless path alone. */
#if GG_KNOWN_LAYOUT && !defined(GG_NO_WITNESSES) && !defined(GG_NO_SUBTREES)
#define GG_WITNESSES 1
#else
#define GG_WITNESSES 0
#endif

/* A check function returns an entry's number, or one of these. Only a part of a long function
   returns GG_ONWARD, to say that the rest is to run. */
enum { GG_MISS = -1, GG_ERROR = -2, GG_ONWARD = -3 };

/* Devices, by torch's numbers for them. */
enum { GG_OTHER_DEVICE = -1, GG_CPU, GG_CUDA, GG_XPU = 12, GG_MPS, GG_META, GG_CUSTOM = 20 };

/* A tensor's traits, small enough to come back in a register.
   Unless it `is_dense`, the rest means nothing. */
typedef struct {
    bool is_dense; /* strided, not nested, not negated and not a wrapper */
    bool has_data; /* dense, and with memory behind its elements */
    bool is_conjugated, is_contiguous, requires_grad;
    int8_t dtype, device, device_index;
} gg_tensor;

/* The `self` of a frame's function, or of a dispatcher. */
typedef struct {
    PyObject_HEAD
    PyObject **k;        /* the items of `constants` */
    PyObject **outcomes; /* the items of `results`, from the second: a miss is at -1 */
    bool is_dispatcher, calls_on_miss;
    PyObject *find, *kept; /* with `make`: what finds a key's target, and what `keys` points into */
    void *keys;
    PyObject *constants;
    PyObject *results; /* what to return, or else to call: for a miss, then for each entry */
    PyObject *origin;  /* `__guardgen__`, which guardgen.explain reads */
    PyObject *label;   /* what holds the texts of `method`, if `bind` gave them */
    PyMethodDef method;
    struct gg_witnesses *witnesses;
} gg_state;

/* The key of a row that a call failed on, counted from 1, and what the call had there. */
typedef struct {
    int64_t key, found;
} gg_miss;

/* One call of a frame. */
typedef struct {
    PyObject **k;
    gg_state *state;
    struct gg_notes *notes;   /* while a witness is being recorded */
    struct gg_memory *memory; /* the reads that ran Python, if the frame repeats reads */
    int subtree_reads;
    unsigned int run, runs; /* which run of a subtree function this is, or 0 in the frame */
    bool repeats_reads, is_probing, has_given_up;
    uint8_t *latest; /* the suspicion of the last site that was tried */
#ifdef GG_ROWS
    gg_miss miss;
#endif
    bool is_in_parts;          /* the rest is what `returns` leaves */
    PyObject *result, *target; /* owned, and borrowed */
    uint64_t key_hash;
} gg_context;

#define GG_CONTEXT gg_context *cx GG_UNUSED
#define K(name) (cx->k[K_##name])
#define W(number) (((const int64_t *)PyBytes_AS_STRING(K(words)))[number]) /* a number from `bind` */

/* An array and its length, as two arguments. */
#define GG_OBJECTS(...) \
    (PyObject *[]){__VA_ARGS__}, sizeof((PyObject *[]){__VA_ARGS__}) / sizeof(PyObject *)

/* An Exception only means that the entry does not hold. Anything else has to propagate.
   A read may also fail without one, where making it would be wasted. */
GG_COLD int
gg_forgive(void)
{
    if (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_Exception))
        return GG_ERROR;
    PyErr_Clear();
    return GG_MISS;
}

GG_INLINE bool
gg_raised(bool failed, int *entry)
{
    if (GG_UNLIKELY(failed))
        *entry = gg_forgive();
    return failed;
}

GG_INLINE bool
gg_is_true(int answer, int *entry)
{
    return !gg_raised(answer < 0, entry) && answer;
}
GG_INLINE bool
gg_is_false(int answer, int *entry)
{
    return !gg_raised(answer < 0, entry) && !answer;
}

GG_INLINE bool
gg_goes_on(int outcome, int *entry)
{
    if (outcome != GG_ONWARD)
        *entry = outcome;
    return outcome == GG_ONWARD;
}

/* A slot is GG_UNREAD, or NULL if its read has failed, or else owns the value. */
#define GG_UNREAD ((PyObject *)1)

GG_INLINE void
gg_release_slot(PyObject *slot)
{
    if (slot != GG_UNREAD)
        Py_XDECREF(slot);
}

/* Made on the first import, and kept. */
typedef enum {
    GG_CLASS,
    GG_DICT,
    GG_GETATTR,
    GG_GETATTRIBUTE,
    GG_GETITEM,
    GG_LEN,
    GG_NEXT,
    GG_PARAMETERS,
    GG_BUFFERS,
    GG_MODULES,
    GG_STRING_INDEX,
    GG_ITEM_BY_INDEX,
    GG_NN_FOLDER,
    GG_NAME_COUNT
} gg_name;

GG_UNUSED static PyObject *gg_names[GG_NAME_COUNT], *gg_builtins;
GG_UNUSED static PyObject *gg_absent,
    *gg_failed; /* outcomes of a read that no object of the user's can be */
GG_UNUSED static getter
    gg_dict_getter; /* what a class statement gives its instances for `__dict__` */

GG_COLD bool
gg_import(void)
{
    static const char *const names[] = {
        "__class__",
        "__dict__",
        "__getattr__",
        "__getattribute__",
        "__getitem__",
        "__len__",
        "__next__",
        "_parameters",
        "_buffers",
        "_modules",
        "_get_abs_string_index",
        "_get_item_by_idx",
        "torch/nn/modules/",
    };
    static int64_t interpreter;
    if (gg_absent && interpreter != PyInterpreterState_GetID(PyInterpreterState_Get()))
        return PyErr_SetString(PyExc_ImportError, "these guards are in use by another interpreter"),
               false;
    if (gg_absent)
        return true;
    for (int i = 0; i < GG_NAME_COUNT; i++)
        if (!(gg_names[i] = PyUnicode_InternFromString(names[i])))
            return false;
    PyObject *builtins = PyImport_ImportModule("builtins");
    PyObject *absent =
        builtins ? PyObject_CallFunction((PyObject *)&PyType_Type, "s(){}", "Absent") : NULL;
    PyObject *failed = absent ? PyObject_CallNoArgs(absent) : NULL;
    if (failed && !gg_absent) { /* another thread may have got here first */
        PyObject *descriptor = _PyType_Lookup((PyTypeObject *)absent, gg_names[GG_DICT]);
        if (descriptor && Py_IS_TYPE(descriptor, &PyGetSetDescr_Type))
            gg_dict_getter = ((PyGetSetDescrObject *)descriptor)->d_getset->get;
        interpreter = PyInterpreterState_GetID(PyInterpreterState_Get());
        gg_builtins = Py_NewRef(PyModule_GetDict(builtins));
        gg_failed = Py_NewRef(failed);
        gg_absent = Py_NewRef(absent);
    }
    bool is_ready = failed != NULL;
    Py_XDECREF(builtins);
    Py_XDECREF(absent);
    Py_XDECREF(failed);
    return is_ready;
}

GG_INLINE uint64_t
gg_mix(uint64_t bits)
{
    return (bits ^ bits >> 31) * UINT64_C(0x9E3779B97F4A7C15);
}

/* Of an exact str, bytes or int, which cannot fail. */
GG_INLINE Py_hash_t
gg_hash(PyObject *key)
{
#ifndef Py_GIL_DISABLED
    if (GG_LIKELY(PyUnicode_CheckExact(key) && ((PyASCIIObject *)key)->hash != -1))
        return ((PyASCIIObject *)key)->hash;
#endif
    return PyObject_Hash(key);
}

/* Two exact strs or two exact bytes. Comparing those cannot fail. */
GG_INLINE bool
gg_same_text(PyObject *a, PyObject *b)
{
    if (a == b)
        return true;
    if (PyUnicode_CheckExact(a) && PyUnicode_IS_COMPACT_ASCII(a) && PyUnicode_IS_COMPACT_ASCII(b)) {
        Py_ssize_t length = PyUnicode_GET_LENGTH(a);
        return length == PyUnicode_GET_LENGTH(b)
               && !(PyUnicode_CHECK_INTERNED(a) && PyUnicode_CHECK_INTERNED(b))
               && !memcmp((PyASCIIObject *)a + 1, (PyASCIIObject *)b + 1, length);
    }
    return PyObject_RichCompareBool(a, b, Py_EQ) == 1;
}

/* Whether an index is below `count`. A negative one is first counted from the end. */
GG_INLINE bool
gg_in_range(int64_t count, int64_t *index)
{
    *index += *index < 0 ? count : 0;
    return GG_LIKELY(*index >= 0 && *index < count);
}
