/* Python's operators, native on ints that fit. */

#define GG_TOO_BIG INT64_MIN

GG_APART int64_t
gg_long_int_word(PyObject *exact_int)
{
    int overflow;
    int64_t value = PyLong_AsLongLongAndOverflow(exact_int, &overflow);
    return overflow ? GG_TOO_BIG : value;
}

/* An exact int's value, or GG_TOO_BIG, which no constant equals. */
GG_INLINE int64_t
gg_int_word(PyObject *exact_int)
{
    PyLongObject *number = (PyLongObject *)exact_int;
#if PY_VERSION_HEX >= 0x030C0000
    if (GG_LIKELY(PyUnstable_Long_IsCompact(number)))
        return PyUnstable_Long_CompactValue(number);
#else
    if (GG_LIKELY(Py_SIZE(number) == 1))
        return number->ob_digit[0];
    if (Py_SIZE(number) == 0)
        return 0;
#endif
    return gg_long_int_word(exact_int);
}

/* An exact int modulo 2**64. A value that has become something else since it was tested gives -1. */
GG_INLINE int64_t
gg_low_bits(PyObject *number)
{
    if (GG_UNLIKELY(!PyLong_CheckExact(number)))
        return -1;
    int64_t word = gg_int_word(number);
    return GG_LIKELY(word != GG_TOO_BIG) ? word : (int64_t)PyLong_AsUnsignedLongLongMask(number);
}

/* `//` and `%` by a positive divisor. Both round down, unlike C's. */
GG_INLINE int64_t
gg_remainder(int64_t a, int64_t divisor)
{
    if (GG_UNLIKELY(divisor <= 0))
        return 0;
    if ((divisor & (divisor - 1)) == 0)
        return a & (divisor - 1);
    return a % divisor + (a % divisor < 0 ? divisor : 0);
}

GG_INLINE int64_t
gg_quotient(int64_t a, int64_t divisor)
{
    if (GG_UNLIKELY(divisor <= 0))
        return 0;
    if ((divisor & (divisor - 1)) == 0)
        return a >> __builtin_ctzll(divisor);
    return a / divisor - (a % divisor < 0);
}

/* An operand or a result. `object` is GG_NATIVE_INT or GG_NATIVE_BOOL, with the value in `value`;
   or NULL after an exception; or else owned. An operator consumes its operands. */
typedef struct {
    PyObject *object;
    int64_t value;
} gg_number;

#define GG_NATIVE_INT ((PyObject *)1)
#define GG_NATIVE_BOOL ((PyObject *)2)

GG_INLINE bool
gg_is_boxed(gg_number a)
{
    return (uintptr_t)a.object > (uintptr_t)GG_NATIVE_BOOL;
}
GG_INLINE gg_number
gg_from_int(int64_t value)
{
    return (gg_number){GG_NATIVE_INT, value};
}
GG_INLINE gg_number
gg_from_bool(bool value)
{
    return (gg_number){GG_NATIVE_BOOL, value};
}

GG_INLINE gg_number
gg_from_object(PyObject *object)
{
    int64_t value = PyLong_CheckExact(object) ? gg_int_word(object) : GG_TOO_BIG;
    return value != GG_TOO_BIG ? gg_from_int(value) : (gg_number){Py_NewRef(object), 0};
}

GG_INLINE gg_number
gg_from_number(gg_number a)
{
    if (gg_is_boxed(a))
        Py_INCREF(a.object);
    return a;
}

GG_INLINE void
gg_release(gg_number a)
{
    if (gg_is_boxed(a))
        Py_DECREF(a.object);
}

GG_INLINE PyObject *
gg_to_object(gg_number a)
{
    if (a.object == GG_NATIVE_INT)
        return PyLong_FromLongLong(a.value);
    return a.object == GG_NATIVE_BOOL ? Py_NewRef(a.value ? Py_True : Py_False) : a.object;
}

GG_APART int
gg_consume_truth(PyObject *object)
{
    int truth = object ? PyObject_IsTrue(object) : -1;
    Py_XDECREF(object);
    return truth;
}

GG_INLINE int
gg_to_bool(gg_number a)
{
    bool is_native = a.object == GG_NATIVE_INT || a.object == GG_NATIVE_BOOL;
    return GG_LIKELY(is_native) ? a.value != 0 : gg_consume_truth(a.object);
}

/* Python's own operator: `function`, or the comparison `op` if that is NULL. */
GG_APART gg_number
gg_in_python(gg_number a, gg_number b, binaryfunc function, int op)
{
    PyObject *left = gg_to_object(a), *right = gg_to_object(b), *result = NULL;
    if (left && right)
        result = function ? function(left, right) : PyObject_RichCompare(left, right, op);
    Py_XDECREF(left);
    Py_XDECREF(right);
    return (gg_number){result, 0};
}

GG_INLINE bool
gg_power_fits(int64_t base, int64_t exponent, int64_t *result)
{
    *result = 1;
    while (exponent > 0 && exponent < 64 && !__builtin_mul_overflow(*result, base, result))
        exponent--;
    return exponent == 0;
}

GG_APART PyObject *
gg_python_pow(PyObject *a, PyObject *b)
{
    return PyNumber_Power(a, b, Py_None);
}

#define GG_BOTH_NATIVE(a, b) ((a).object == GG_NATIVE_INT && (b).object == GG_NATIVE_INT)

/* `fits` tries the operation on x and y: it sets r, and is false if Python has to do it. */
#define GG_BINARY(name, function, fits)                     \
    GG_INLINE gg_number gg_##name(gg_number a, gg_number b) \
    {                                                       \
        GG_UNUSED int64_t x = a.value, y = b.value, r = 0;  \
        if (GG_LIKELY(GG_BOTH_NATIVE(a, b) && (fits)))      \
            return gg_from_int(r);                          \
        return gg_in_python(a, b, function, 0);             \
    }

GG_BINARY(add, PyNumber_Add, !__builtin_add_overflow(x, y, &r))
GG_BINARY(sub, PyNumber_Subtract, !__builtin_sub_overflow(x, y, &r))
GG_BINARY(mul, PyNumber_Multiply, !__builtin_mul_overflow(x, y, &r))
GG_BINARY(floordiv, PyNumber_FloorDivide, y > 0 && (r = gg_quotient(x, y), true))
GG_BINARY(mod, PyNumber_Remainder, y > 0 && (r = gg_remainder(x, y), true))
GG_BINARY(pow, gg_python_pow, gg_power_fits(x, y, &r))
GG_BINARY(lshift, PyNumber_Lshift,
          y >= 0 && y < 63 && !__builtin_mul_overflow(x, (int64_t)1 << y, &r))
GG_BINARY(rshift, PyNumber_Rshift, y >= 0 && y < 64 && (r = x >> y, true))
GG_BINARY(and, PyNumber_And, (r = x & y, true))
GG_BINARY(or, PyNumber_Or, (r = x | y, true))
GG_BINARY(xor, PyNumber_Xor, (r = x ^ y, true))
GG_BINARY(truediv, PyNumber_TrueDivide, false)
GG_BINARY(matmul, PyNumber_MatrixMultiply, false)

#define GG_COMPARISON(name, operator, op)                   \
    GG_INLINE gg_number gg_##name(gg_number a, gg_number b) \
    {                                                       \
        if (GG_LIKELY(GG_BOTH_NATIVE(a, b)))                \
            return gg_from_bool(a.value operator b.value);  \
        return gg_in_python(a, b, NULL, op);                \
    }

GG_COMPARISON(eq, ==, Py_EQ)
GG_COMPARISON(ne, !=, Py_NE)
GG_COMPARISON(lt, <, Py_LT)
GG_COMPARISON(le, <=, Py_LE)
GG_COMPARISON(gt, >, Py_GT)
GG_COMPARISON(ge, >=, Py_GE)

GG_APART gg_number
gg_unary_in_python(gg_number a, unaryfunc function)
{
    PyObject *operand = gg_to_object(a), *result = operand ? function(operand) : NULL;
    Py_XDECREF(operand);
    return (gg_number){result, 0};
}

#define GG_UNARY(name, operator, function)                     \
    GG_INLINE gg_number gg_##name(gg_number a)                 \
    {                                                          \
        if (a.object == GG_NATIVE_INT && a.value != INT64_MIN) \
            return gg_from_int(operator a.value);              \
        return gg_unary_in_python(a, function);                \
    }

GG_UNARY(pos, +, PyNumber_Positive)
GG_UNARY(neg, -, PyNumber_Negative)
GG_UNARY(invert, ~, PyNumber_Invert)
