/* Truth and strict equality. A function that returns an int returns 1, 0, or -1 if it fails. */

GG_COLD int
gg_wary_truth(gg_context *cx, PyObject *value)
{
    PyTypeObject *type = Py_TYPE(value);
    if (PyDict_CheckExact(value) || PyODict_CheckExact(value) || PyList_CheckExact(value)
        || PyTuple_CheckExact(value) || PyAnySet_CheckExact(value))
        return gg_len(cx, value) > 0;
    bool is_asked = gg_len_slot(type) || (type->tp_as_number && type->tp_as_number->nb_bool);
    return is_asked && !gg_is_scalar(value) && gg_gives_up(cx) ? -1 : PyObject_IsTrue(value);
}

GG_INLINE int
gg_truth(gg_context *cx, PyObject *value)
{
    if (value == Py_True || value == Py_False || value == Py_None)
        return value == Py_True;
    return GG_IS_WARY(cx) ? gg_wary_truth(cx, value) : PyObject_IsTrue(value);
}

/* An exact str, bytes, int or float, or an exact tuple of such, in a set of its like. */
GG_INLINE bool
gg_in_set(PyObject *scalar, PyObject *set)
{
    return PySet_Contains(set, scalar) == 1;
}

GG_INLINE bool
gg_same_double(double a, double b)
{
    return a == b ? !signbit(a) == !signbit(b) : a != a && b != b;
}

/* Two exact floats or two exact ints. */
GG_INLINE bool
gg_same_number(PyObject *a, PyObject *b)
{
    if (PyFloat_CheckExact(a))
        return gg_same_double(PyFloat_AS_DOUBLE(a), PyFloat_AS_DOUBLE(b));
    int64_t word = gg_int_word(a);
    return word == gg_int_word(b)
           && (word != GG_TOO_BIG || PyObject_RichCompareBool(a, b, Py_EQ) == 1);
}

/* The fields of a composite that guardgen's `freeze` has made a snapshot of. */
enum { GG_FROZEN_TYPE, GG_FROZEN_PARTS, GG_FROZEN_COMPARER, GG_FROZEN_SHORTCUT };

GG_INLINE int
gg_compare_in_python(gg_context *cx, PyObject *value, PyObject *frozen)
{
    if (gg_gives_up(cx))
        return -1;
    PyObject *comparer = PyTuple_GET_ITEM(frozen, GG_FROZEN_COMPARER);
    return gg_consume_truth(PyObject_CallOneArg(comparer, value));
}

static int gg_equal(gg_context *cx, PyObject *value, PyObject *frozen);

/* Compare a container's items, a dict's keys, or both in turn, with a tuple of frozen parts. */
GG_APART int
gg_equal_parts(gg_context *cx, PyObject *container, bool keys, bool items, PyObject *parts)
{
    Py_ssize_t count = PyTuple_GET_SIZE(parts), place = 0, done = 0;
    if (gg_stored_len(cx, container) * (keys + items) != count)
        return 0;
    if (GG_IS_NOTING(cx) && count)
        gg_note_items(cx, container, keys, items);
#ifndef Py_GIL_DISABLED
    if (!keys) /* as far as they are the very same objects */
        for (PyObject **stored = PySequence_Fast_ITEMS(container);
             done < count && stored[done] == PyTuple_GET_ITEM(parts, done);)
            place = ++done;
#endif
    int same = 1;
    while (same == 1 && done < count) {
        PyObject *key = NULL, *item = gg_next(container, &place, keys ? &key : NULL);
        if (!item)
            return 0;
        if (keys)
            same = gg_equal(cx, key, PyTuple_GET_ITEM(parts, done++));
        if (items && same == 1)
            same = gg_equal(cx, item, PyTuple_GET_ITEM(parts, done++));
        Py_XDECREF(key);
        Py_DECREF(item);
    }
    return same;
}

/* `parts` lists the members. A like set often has the very same objects in the same order. */
GG_APART int
gg_equal_members(gg_context *cx, PyObject *set, PyObject *members, PyObject *parts)
{
    if (GG_IS_NOTING(cx))
        gg_note_items(cx, set, false, true);
    Py_ssize_t place = 0, found = 0;
    for (PyObject *item; (item = gg_next(set, &place, NULL)); found++) {
        bool is_member =
            (found < PyTuple_GET_SIZE(parts) && item == PyTuple_GET_ITEM(parts, found))
            || ((PyUnicode_CheckExact(item) || PyLong_CheckExact(item))
                && gg_in_set(item, members));
        Py_DECREF(item);
        if (!is_member)
            return 0;
    }
    return found == PySet_GET_SIZE(members);
}

/* A composite of the right type, by the shortcut that it was frozen with, or else in Python. */
GG_APART int
gg_equal_composite(gg_context *cx, PyObject *value, PyObject *frozen)
{
    PyObject *parts = PyTuple_GET_ITEM(frozen, GG_FROZEN_PARTS);
    PyObject *shortcut = PyTuple_GET_ITEM(frozen, GG_FROZEN_SHORTCUT);
    if (shortcut == Py_True)
        return gg_equal_parts(cx, value, PyDict_Check(value), true, parts);
    if (PyFrozenSet_CheckExact(shortcut))
        return gg_equal_members(cx, value, shortcut, parts);
    if (PyBytes_CheckExact(shortcut)) { /* a NumPy number's bits follow its header */
        if (GG_IS_NOTING(cx))
            gg_note_span(cx, value + 1, PyBytes_GET_SIZE(shortcut));
        return !memcmp(value + 1, PyBytes_AS_STRING(shortcut), PyBytes_GET_SIZE(shortcut));
    }
    if (shortcut == Py_None)
        return gg_compare_in_python(cx, value, frozen);
    int same = 1;
    for (Py_ssize_t i = 0; same == 1 && i < PyTuple_GET_SIZE(parts); i++) {
        PyObject *field = gg_attr_or_absent(cx, value, PyTuple_GET_ITEM(shortcut, i));
        if (field == gg_absent) {
            Py_DECREF(field);
            return gg_compare_in_python(cx, value, frozen);
        }
        same = field ? gg_equal(cx, field, PyTuple_GET_ITEM(parts, i)) : -1;
        Py_XDECREF(field);
    }
    return same;
}

/* `frozen` is a leaf, or else a tuple of the fields above. */
GG_UNUSED static int
gg_equal(gg_context *cx, PyObject *value, PyObject *frozen)
{
    if (value == frozen)
        return 1;
    if (PyTuple_CheckExact(frozen))
        return (PyObject *)Py_TYPE(value) == PyTuple_GET_ITEM(frozen, GG_FROZEN_TYPE)
                   ? gg_equal_composite(cx, value, frozen)
                   : 0;
    if (Py_TYPE(value) != Py_TYPE(frozen))
        return 0;
    if (Py_TYPE(value)->tp_richcompare == PyBaseObject_Type.tp_richcompare)
        return 0;
    if (PyLong_CheckExact(value) || PyFloat_CheckExact(value))
        return gg_same_number(value, frozen);
    if (PyComplex_CheckExact(value))
        return gg_same_double(PyComplex_RealAsDouble(value), PyComplex_RealAsDouble(frozen))
               && gg_same_double(PyComplex_ImagAsDouble(value), PyComplex_ImagAsDouble(frozen));
    if (PyUnicode_CheckExact(value))
        return gg_same_text(value, frozen);
    if (!gg_is_scalar(value) && gg_gives_up(cx))
        return -1;
    PyObject *result = PyObject_RichCompare(value, frozen, Py_EQ);
    int same = result ? result == Py_True : -1;
    Py_XDECREF(result);
    return same;
}

#if GG_KNOWN_LAYOUT
/* An OrderedDict keeps its order apart from its items, in a list whose head follows the dict. */
typedef struct gg_link {
    PyObject *key;
    Py_hash_t hash;
    struct gg_link *next;
} gg_link;

/* False also where it would take Python to tell. */
GG_INLINE bool
gg_links_match(gg_context *cx, PyObject *dict, PyObject *parts)
{
    gg_link **link = (gg_link **)((PyDictObject *)dict + 1);
    for (Py_ssize_t i = 0;; i++, link = &(*link)->next) {
        GG_NOTE(cx, *link);
        if (!*link || i == PyTuple_GET_SIZE(parts))
            return !*link && i == PyTuple_GET_SIZE(parts) && i == gg_stored_size(cx, dict);
        PyObject *key = gg_field(cx, &(*link)->key), *part = PyTuple_GET_ITEM(parts, i);
        bool is_plain =
            Py_IS_TYPE(key, Py_TYPE(part)) && (PyUnicode_CheckExact(key) || PyLong_CheckExact(key));
        if (key != part && !(is_plain && PyObject_RichCompareBool(key, part, Py_EQ) == 1))
            return false;
    }
}
#endif

GG_APART int
gg_has_ordered_keys(gg_context *cx, PyObject *dict, PyObject *parts)
{
#if GG_KNOWN_LAYOUT
    if (gg_links_match(GG_NOTING(cx), dict, parts))
        return 1;
#endif
    if (gg_gives_up(cx))
        return -1;
    PyObject *keys = PyObject_GetIter(dict), *key;
    Py_ssize_t done = 0;
    int same = keys ? 1 : -1;
    for (; same == 1 && (key = PyIter_Next(keys)); Py_DECREF(key))
        same = done < PyTuple_GET_SIZE(parts)
                   ? gg_equal(cx, key, PyTuple_GET_ITEM(parts, done++))
                   : 0;
    Py_XDECREF(keys);
    return same != 1 ? same : PyErr_Occurred() ? -1 : done == PyTuple_GET_SIZE(parts);
}

GG_INLINE int
gg_has_keys(gg_context *cx, PyObject *value, PyObject *frozen, PyObject *py_has_keys)
{
#if GG_KNOWN_LAYOUT
    value = gg_unproxied(GG_NOTING(cx), value);
#else
    if (Py_IS_TYPE(value, &PyDictProxy_Type) && PyDict_CheckExact(*(PyObject **)(value + 1)))
        value = *(PyObject **)(value + 1); /* a proxy's one field, which never changes */
#endif
    PyObject *parts = PyTuple_GET_ITEM(frozen, GG_FROZEN_PARTS);
    bool is_in_order = PyDict_Check(value) && Py_TYPE(value)->tp_iter == PyDict_Type.tp_iter;
    if (is_in_order || (PyODict_CheckExact(value) && PyDict_GET_SIZE(value) < 2))
        return gg_equal_parts(cx, value, true, false, parts);
    if (PyODict_CheckExact(value))
        return gg_has_ordered_keys(cx, value, parts);
    if (gg_gives_up(cx))
        return -1;
    return gg_consume_truth(gg_call(py_has_keys, GG_OBJECTS(value, frozen), NULL));
}
