/* Packing a kernel's parameters and calling NVIDIA's driver.

   Only the usual case is here. Whatever is unusual or wrong, from an empty grid to a tensor on the
   CPU, is declined before the launch, and Triton's launcher then makes it or raises its error. */

/* As cuda.h has them. */
enum { CUDA_SUCCESS = 0, CU_POINTER_ATTRIBUTE_DEVICE_POINTER = 3 };

typedef struct {
    unsigned int grid[3], block[3], shared_bytes;
    uint64_t stream;
    const void *attributes;
    unsigned int attribute_count;
} CUlaunchConfig;

typedef struct {
    uint64_t id;
    unsigned int value[16];
} CUlaunchAttribute;

/* The bytes that guardgen/hosts/triton/nvidia.py makes for a compiled kernel. */
typedef struct {
    int (*launch)(const CUlaunchConfig *, uint64_t function, void **parameters, void **extra);
    int (*get_context)(void **context);
    int (*get_pointer_attribute)(uint64_t *answer, int attribute, uint64_t pointer);
    int (*get_error_text)(int error, const char **text);
    uint64_t function;
    unsigned int threads, blocks_in_cluster, shared_bytes, attribute_count;
    uint64_t parameter_count;
    CUlaunchAttribute attributes[4];
    char codes[]; /* one for each argument, with a tuple's in parentheses */
} Plan;

enum { SCRATCH_POINTERS = 2 }; /* every kernel's last parameters, which are null if it needs none */
typedef enum { FAILED = -1, DECLINED, LAUNCHED } Outcome;

GG_APART bool
ask_for_address(PyObject *value, uint64_t *address)
{
    OWNED *number = PyObject_CallMethodNoArgs(value, names.data_ptr);
    if (!number || !PyLong_CheckExact(number))
        return false;
    *address = PyLong_AsUnsignedLongLong(number);
    return !PyErr_Occurred();
}

static inline bool
pack_pointer(const Plan *plan, PyObject *value, uint64_t *word)
{
    bool is_known = false;
#ifdef GUARDGEN_TORCH_H
    PyObject *data_ptr = is_plain_tensor(value) ? METHOD(value, data_ptr) : NULL;
    if (data_ptr && Py_IS_TYPE(data_ptr, &PyMethodDescr_Type)) {
        gg_pointer pointer = gg_torch_pointer(value);
        *word = pointer.address;
        if ((is_known = pointer.is_known) && pointer.is_cuda)
            return true;
    }
#endif
    if (!is_known && (value == Py_None || PyLong_Check(value))) {
        *word = value == Py_None ? 0 : PyLong_AsUnsignedLongLong(value);
        return !PyErr_Occurred();
    }
    return (is_known || ask_for_address(value, word))
           && (!*word
               || plan->get_pointer_attribute(word, CU_POINTER_ATTRIBUTE_DEVICE_POINTER, *word)
                      == CUDA_SUCCESS);
}

static inline bool
pack_int(PyObject *value, int64_t least, int64_t most, uint64_t *word)
{
    int64_t number = PyLong_Check(value) ? gg_int_word(value) : GG_TOO_BIG;
    *word = number;
    return number != GG_TOO_BIG && least <= number && number <= most;
}

#if PY_VERSION_HEX < 0x030B0000
#define PyFloat_Pack2 _PyFloat_Pack2
#endif

static inline bool
pack_float(char code, PyObject *value, uint64_t *word)
{
    if (!PyFloat_CheckExact(value) && !PyLong_CheckExact(value))
        return false;
    double wide = PyFloat_CheckExact(value) ? PyFloat_AS_DOUBLE(value) : PyLong_AsDouble(value);
    float narrow = wide;
    *word = 0;
    if (wide == -1 && PyErr_Occurred())
        return false;
    if (code == 'e')
        return PyFloat_Pack2(wide, (void *)word, 1) == 0;
    if (code == 'd')
        memcpy(word, &wide, sizeof wide);
    else
        memcpy(word, &narrow, sizeof narrow);
    *word >>= code == 'E' ? 16 : 0; /* Triton cuts a bfloat16 off, and does not round it */
    return true;
}

typedef struct {
    const char *code;
    uint64_t *word;
} Cursor;

/* Each parameter gets a word, of which the driver reads the low bytes. No code means failure. */
static Cursor
pack(const Plan *plan, Cursor at, PyObject *const *values, Py_ssize_t count)
{
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *value = values[i];
        char code = *at.code++;
        bool fits = false;
        if (code == '-')
            continue;
        if (code == 'P')
            fits = pack_pointer(plan, value, at.word++);
        else if (code == 'i')
            fits = pack_int(value, INT32_MIN, INT32_MAX, at.word++);
        else
            switch (code) {
            case 'b': /* the releases differ about a negative one */
                fits = pack_int(value, 0, INT8_MAX, at.word++);
                break;
            case 'h':
                fits = pack_int(value, INT16_MIN, INT16_MAX, at.word++);
                break;
            case 'q':
                fits = pack_int(value, INT64_MIN, INT64_MAX, at.word++);
                break;
            case 'B':
                fits = pack_int(value, 0, UINT8_MAX, at.word++);
                break;
            case 'H':
                fits = pack_int(value, 0, UINT16_MAX, at.word++);
                break;
            case 'I':
                fits = pack_int(value, 0, UINT32_MAX, at.word++);
                break;
            case 'Q':
                fits = pack_int(value, 0, INT64_MAX, at.word++);
                break;
            case 'e':
            case 'E':
            case 'f':
            case 'd':
                fits = pack_float(code, value, at.word++);
                break;
            case '(':
                if (PyTuple_Check(value))
                    at = pack(plan, at, ((PyTupleObject *)value)->ob_item, Py_SIZE(value));
                fits = PyTuple_Check(value) && at.code;
            }
        if (GG_UNLIKELY(!fits))
            return (Cursor){0};
    }
    return *at.code++ == ')' ? at : (Cursor){0};
}

/* Triton multiplies the dimensions as ints, and launches only if the product is positive. */
static inline bool
read_grid(PyObject *grid, unsigned int blocks_in_cluster, unsigned int dimensions[3])
{
    if ((!PyTuple_CheckExact(grid) && !PyList_CheckExact(grid)) || Py_SIZE(grid) == 0)
        return false;
    uint64_t blocks = blocks_in_cluster, size;
    for (Py_ssize_t axis = 0; axis < 3; axis++) {
        if (axis >= Py_SIZE(grid))
            size = 1;
        else if (!pack_int(PySequence_Fast_ITEMS(grid)[axis], 1, INT32_MAX, &size)
                 || (blocks *= size) > INT32_MAX)
            return false;
        dimensions[axis] = size;
    }
    dimensions[0] *= blocks_in_cluster;
    return true;
}

static inline Outcome
launch_directly(const Plan *plan, PyObject *grid, PyObject *stream, PyObject *const *values,
                Py_ssize_t count)
{
    CUlaunchConfig config = {.block = {plan->threads, 1, 1},
                             .shared_bytes = plan->shared_bytes,
                             .attributes = plan->attributes,
                             .attribute_count = plan->attribute_count};
    size_t size = plan->parameter_count + SCRATCH_POINTERS;
    uint64_t words[size];
    void *parameters[size], *context = NULL;
    bool is_usual = read_grid(grid, plan->blocks_in_cluster, config.grid)
                    && pack_int(stream, 0, INT64_MAX, &config.stream)
                    && plan->get_context(&context) == CUDA_SUCCESS && context
                    && pack(plan, (Cursor){plan->codes, words}, values, count).code;
    if (GG_UNLIKELY(!is_usual))
        return gg_forgive() == GG_ERROR ? FAILED : DECLINED;
    words[size - 2] = words[size - 1] = 0;
    BY_FOURS
    for (size_t i = 0; i < size; i++)
        parameters[i] = &words[i];

    int status;
    Py_BEGIN_ALLOW_THREADS /* the driver blocks while its queue is full */
    status = plan->launch(&config, plan->function, parameters, NULL);
    Py_END_ALLOW_THREADS
    if (GG_LIKELY(status == CUDA_SUCCESS))
        return LAUNCHED;
    const char *text = NULL;
    plan->get_error_text(status, &text);
    PyErr_Format(PyExc_RuntimeError, "Triton Error [CUDA]: %s", text ? text : "");
    return FAILED;
}
