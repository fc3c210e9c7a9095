/* What the array libraries have in common. */

GG_INLINE bool
gg_type_is_among(PyObject *value, PyObject *const *types, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (Py_IS_TYPE(value, (PyTypeObject *)types[i]))
            return true;
    return false;
}

GG_INLINE bool
gg_traits_same_dtype(gg_tensor one, gg_tensor other)
{
    return one.dtype == other.dtype;
}

GG_INLINE bool
gg_traits_same_device(gg_tensor one, gg_tensor other)
{
    return one.device == other.device && one.device_index == other.device_index;
}

/* In bytes, or -1 for a dtype that has no code here. */
GG_INLINE int64_t
gg_itemsize_of(int dtype)
{
    static const int8_t sizes[] = {
        [GG_BOOL] = 1,    [GG_INT8] = 1,      [GG_UINT8] = 1,       [GG_FLOAT8_E4M3FN] = 1,
        [GG_INT16] = 2,   [GG_UINT16] = 2,    [GG_FLOAT16] = 2,     [GG_FLOAT8_E5M2] = 1,
        [GG_INT32] = 4,   [GG_UINT32] = 4,    [GG_FLOAT32] = 4,     [GG_BFLOAT16] = 2,
        [GG_INT64] = 8,   [GG_UINT64] = 8,    [GG_FLOAT64] = 8,     [GG_COMPLEX64] = 8,
        [GG_COMPLEX128] = 16,
    };
    return (unsigned)dtype < sizeof sizes && sizes[dtype] ? sizes[dtype] : -1;
}

GG_INLINE int64_t
gg_size_or_raise(int64_t size)
{
    if (GG_UNLIKELY(size < 0))
        PyErr_SetString(PyExc_IndexError, "tuple index out of range");
    return size;
}

GG_COLD int64_t
gg_ask_method(PyObject *array, PyObject *name, bool has_axis, int64_t axis)
{
    PyObject *args[] = {array, PyLong_FromLongLong(axis)};
    PyObject *result = args[1] ? PyObject_VectorcallMethod(name, args, 1 + has_axis, NULL) : NULL;
    int64_t answer = result ? PyLong_AsLongLong(result) : -1;
    if (answer < 0 && !PyErr_Occurred())
        PyErr_Format(PyExc_ValueError, "%U() gave a negative number", name);
    Py_XDECREF(args[1]);
    Py_XDECREF(result);
    return answer;
}

/* Whether nothing hides or has replaced the library's own method. */
GG_INLINE bool
gg_has_own_method(PyObject *array GG_UNUSED, PyObject *name GG_UNUSED)
{
#ifdef Py_GIL_DISABLED
    return false; /* another thread could free what this would borrow */
#else
    PyObject *method = _PyType_Lookup(Py_TYPE(array), name), **own = _PyObject_GetDictPtr(array);
    return method && Py_IS_TYPE(method, &PyMethodDescr_Type)
           && (!own || !*own || !PyDict_GET_SIZE(*own) || PyDict_Contains(*own, name) == 0);
#endif
}

/* `answer` is what the library's own method gives, or negative if only a call can tell. */
GG_INLINE int64_t
gg_method_gives(PyObject *array, PyObject *name, int64_t answer, const int64_t *axis)
{
    if (GG_LIKELY(answer >= 0 && gg_has_own_method(array, name)))
        return answer;
    return PyErr_Occurred() ? -1 : gg_ask_method(array, name, axis != NULL, axis ? *axis : 0);
}

/* The bytes from an array's lowest element to its highest. An empty one is from 0 to 0. */
typedef struct {
    uint64_t start, end;
    int device;
} gg_span;

/* Whether the last span overlaps one before it. The first loop is quick, and rules out nearly all:
   the sign of a difference is a comparison, for addresses that have no sign themselves. */
GG_INLINE bool
gg_last_overlaps(const gg_span *spans, size_t last)
{
    gg_span new = spans[last];
    uint64_t signs = new.start | new.end;
    _Pragma("GCC unroll 4")
    for (size_t i = 0; i < last; i++)
        signs |= (new.start - spans[i].end) & (spans[i].start - new.end);
    for (size_t i = 0; GG_UNLIKELY(signs >> 63) && i < last; i++)
        if (new.start < spans[i].end && spans[i].start < new.end && new.device == spans[i].device)
            return true;
    return false;
}

/* `span` gives false if it raises. */
GG_INLINE int
gg_are_disjoint(PyObject *const *arrays, size_t count, bool (*span)(PyObject *, gg_span *))
{
    gg_span few[32], *spans = count <= 32 ? few : PyMem_Malloc(count * sizeof(gg_span));
    int answer = spans ? 1 : (PyErr_NoMemory(), -1);
    uint64_t lowest = UINT64_MAX, highest = 0;
    for (size_t i = 0; answer > 0 && i < count; i++) {
        if (!span(arrays[i], &spans[i])) {
            answer = -1;
            break;
        }
        if (spans[i].start < highest && lowest < spans[i].end)
            answer = !gg_last_overlaps(spans, i);
        lowest = Py_MIN(lowest, spans[i].start);
        highest = Py_MAX(highest, spans[i].end);
    }
    if (spans != few)
        PyMem_Free(spans);
    return answer;
}

#define GG_IN_ELEMENTS(array) 1

/* What follows from a library's rank, size and stride. `unit` gives the stride of one element. */
#define GG_DEFINE_LAYOUTS(library, unit)                                                          \
    GG_INLINE int64_t gg_##library##_count(PyObject *array)                                       \
    {                                                                                             \
        uint64_t count = 1;                                                                       \
        for (int64_t axis = gg_##library##_rank(array); axis--;)                                  \
            count *= gg_##library##_size(array, axis);                                            \
        return count;                                                                             \
    }                                                                                             \
    GG_INLINE gg_span gg_##library##_span(PyObject *array, uint64_t address, int64_t itemsize)    \
    {                                                                                             \
        gg_span span = {address, address + itemsize, 0};                                          \
        bool is_empty = !itemsize;                                                                \
        for (int64_t axis = gg_##library##_rank(array); axis-- && !is_empty;) {                   \
            int64_t size = gg_##library##_size(array, axis);                                      \
            int64_t stride = gg_##library##_stride(array, axis);                                  \
            uint64_t reach = (uint64_t)(size - 1) * stride * (unit(array) == 1 ? itemsize : 1);   \
            span.start += stride < 0 ? reach : 0;                                                 \
            span.end += stride < 0 ? 0 : reach;                                                   \
            is_empty = size == 0;                                                                 \
        }                                                                                         \
        return is_empty ? (gg_span){0} : span;                                                    \
    }                                                                                             \
    /* Whether an axis has the stride `*next`, which then becomes that of the axis around it. */  \
    GG_INLINE bool gg_##library##_packs(PyObject *array, int64_t axis, uint64_t *next)            \
    {                                                                                             \
        uint64_t size = gg_##library##_size(array, axis), expected = *next;                       \
        *next *= size;                                                                            \
        return size == 1                                                                          \
               || (unit(array) && (uint64_t)gg_##library##_stride(array, axis) == expected);      \
    }                                                                                             \
    GG_INLINE bool gg_##library##_is_channels_last(PyObject *array)                               \
    {                                                                                             \
        int64_t rank = gg_##library##_rank(array);                                                \
        uint64_t next = unit(array);                                                              \
        bool is_packed = (rank == 4 || rank == 5) && gg_##library##_packs(array, 1, &next);       \
        for (int64_t axis = rank - 1; is_packed && axis > 1; axis--)                              \
            is_packed = gg_##library##_packs(array, axis, &next);                                 \
        return is_packed && gg_##library##_packs(array, 0, &next);                                \
    }                                                                                             \
    GG_INLINE bool gg_##library##_same_shape(PyObject *one, PyObject *other)                      \
    {                                                                                             \
        int64_t rank = gg_##library##_rank(one);                                                  \
        bool is_same = rank == gg_##library##_rank(other);                                        \
        for (int64_t axis = 0; is_same && axis < rank; axis++)                                    \
            is_same = gg_##library##_size(one, axis) == gg_##library##_size(other, axis);         \
        return is_same;                                                                           \
    }                                                                                             \
    GG_INLINE bool gg_##library##_same_strides(PyObject *one, PyObject *other)                    \
    {                                                                                             \
        int64_t rank = gg_##library##_rank(one), u = unit(one), v = unit(other);                  \
        bool is_same = rank == gg_##library##_rank(other);                                        \
        for (int64_t axis = 0; is_same && axis < rank; axis++) {                                  \
            int64_t a = gg_##library##_stride(one, axis), b = gg_##library##_stride(other, axis); \
            is_same = u == v ? a == b : u && v && a % u == 0 && b % v == 0 && a / u == b / v;     \
        }                                                                                         \
        return is_same;                                                                           \
    }

/* For a library that keeps no flag for it, and counts strides in elements. */
#define GG_DEFINE_FORTRAN(library)                                                     \
    GG_INLINE bool gg_##library##_is_fortran(PyObject *array)                          \
    {                                                                                  \
        uint64_t next = 1;                                                             \
        bool is_packed = true;                                                         \
        for (int64_t axis = 0, rank = gg_##library##_rank(array); axis < rank; axis++) \
            is_packed &= gg_##library##_packs(array, axis, &next);                     \
        return is_packed || next == 0;                                                 \
    }
