/* Noting what a check depended on.

   A witness is a list of memory words, each with the value that it had when a subtree held. While
   they are all unchanged, checking the subtree again would read the same memory and hold again.
   Three rules keep that true without holding a reference to anything:

   - A word is noted only after the words that prove its memory is alive and of the expected type.
   - An address alone does not prove identity, since a new object may have taken it. So a value's
     type and contents are noted too, unless it is *pinned*: kept alive by something unchanged.
   - Whatever may run Python code first spoils the notes. */

#define GG_IS_NOTING(cx) (GG_WITNESSES && GG_UNLIKELY((cx)->notes != NULL))

typedef struct {
    const char *at;
    uint64_t word;
} gg_probe;

typedef struct {
    gg_probe *items;
    size_t count, room;
} gg_probes;

typedef uint64_t (*gg_traits_reader)(const void *);

typedef struct gg_notes {
    gg_probes words;
    gg_probes traits;   /* objects, with what `read_traits` gave for each */
    gg_probes restless; /* the version fields of dicts that keep changing */
    gg_probes marks;    /* a hash table, by address and gg_mark_kind */
    gg_traits_reader read_traits;
} gg_notes;

typedef enum { GG_NOTED_WORD, GG_LISTED, GG_IS_PINNED, GG_EARLIER_WORD } gg_mark_kind;

GG_INLINE void
gg_spoil(gg_context *cx)
{
    if (GG_WITNESSES && cx)
        cx->notes = NULL;
}

/* Comes before whatever may run Python. If it is true, that must not run, and the read fails. */
GG_INLINE bool
gg_gives_up(gg_context *cx)
{
    gg_spoil(cx);
    return GG_UNLIKELY(cx->is_probing) && (cx->has_given_up = true);
}

#define GG_IS_WARY(cx) (GG_IS_NOTING(cx) || GG_UNLIKELY((cx)->is_probing))

GG_INLINE uint64_t
gg_word_at(const char *at)
{
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return word;
}

/* The place that has the key, or the empty place where it belongs. */
GG_INLINE gg_probe *
gg_mark_place(const gg_probes *marks, const char *key)
{
    size_t at = gg_mix((uintptr_t)key) >> 32;
    while (marks->items[at &= marks->room - 1].at && marks->items[at].at != key)
        at++;
    return &marks->items[at];
}

GG_INLINE const char *
gg_mark_key(const void *at, gg_mark_kind kind)
{
    return (const char *)((uintptr_t)at << 2 | kind);
}

GG_APART gg_probe *
gg_marked(gg_context *cx, const void *at, gg_mark_kind kind)
{
    gg_probe *mark = cx->notes && cx->notes->marks.room
                         ? gg_mark_place(&cx->notes->marks, gg_mark_key(at, kind))
                         : NULL;
    return mark && mark->at ? mark : NULL;
}

/* False if it was marked already, or if the notes are spoiled, as running out of memory does. */
GG_APART bool
gg_set_mark(gg_context *cx, const void *at, gg_mark_kind kind, uint64_t word)
{
    if (!cx->notes)
        return false;
    gg_probes *marks = &cx->notes->marks;
    if (marks->count >= marks->room / 2) {
        size_t room = marks->room ? 4 * marks->room : 256;
        gg_probes larger = {PyMem_RawCalloc(room, sizeof(gg_probe)), marks->count, room};
        if (!larger.items)
            return gg_spoil(cx), false;
        for (size_t i = 0; i < marks->room; i++)
            if (marks->items[i].at)
                *gg_mark_place(&larger, marks->items[i].at) = marks->items[i];
        PyMem_RawFree(marks->items);
        *marks = larger;
    }
    gg_probe *mark = gg_mark_place(marks, gg_mark_key(at, kind));
    if (mark->at)
        return false;
    *mark = (gg_probe){gg_mark_key(at, kind), word};
    marks->count++;
    return true;
}

GG_APART void
gg_append(gg_context *cx, gg_probes *probes, const void *at, uint64_t word)
{
    if (probes->count == probes->room) {
        gg_probe *items =
            PyMem_RawRealloc(probes->items, (2 * probes->room + 64) * sizeof(gg_probe));
        if (!items) {
            gg_spoil(cx);
            return;
        }
        *probes = (gg_probes){items, probes->count, 2 * probes->room + 64};
    }
    probes->items[probes->count++] = (gg_probe){at, word};
}

GG_APART void
gg_note_word(gg_context *cx, const char *at)
{
    if (gg_set_mark(cx, at, GG_NOTED_WORD, 0))
        gg_append(cx, &cx->notes->words, at, gg_word_at(at));
}

/* The word that ends where a field does. Unlike the word that starts there, it is all inside the
   object. Where `cx` is NULL, here and below, nothing is being noted. */
#define GG_WORD_OF(field) ((const char *)&(field) + sizeof(field) - sizeof(uint64_t))
#define GG_NOTE(cx, field) (GG_WITNESSES && (cx) ? gg_note_word(cx, GG_WORD_OF(field)) : (void)0)

/* One witness has tensors of one library. */
GG_INLINE void
gg_note_trait(gg_context *cx, const void *object, gg_traits_reader read)
{
    if (cx->notes && cx->notes->read_traits && cx->notes->read_traits != read)
        gg_spoil(cx);
    if (gg_set_mark(cx, object, GG_LISTED, 0)) {
        cx->notes->read_traits = read;
        gg_append(cx, &cx->notes->traits, object, read(object));
    }
}

/* Every function tests an array's type before it reads the array, so its notes are taken then. */
GG_INLINE bool
gg_noted_if(bool is_array, void (*note)(gg_context *, PyObject *), gg_context *cx, PyObject *value)
{
    if (is_array && GG_IS_NOTING(cx))
        note(cx, value);
    return is_array;
}

GG_INLINE bool
gg_is_pinned(gg_context *cx, PyObject *object)
{
    gg_probe *mark = gg_marked(cx, object, GG_IS_PINNED);
    return mark && mark->word;
}

/* The tag that no other type has, nor this one after a change to it or to a base; or else 0. */
GG_APART unsigned int
gg_type_version(PyTypeObject *type)
{
    if (!type->tp_version_tag)
        _PyType_Lookup(type, gg_names[GG_CLASS]); /* which assigns one */
#if PY_VERSION_HEX < 0x030D0000
    if (!PyType_HasFeature(type, Py_TPFLAGS_VALID_VERSION_TAG))
        return 0;
#endif
    return type->tp_version_tag;
}

GG_APART void
gg_note_type(gg_context *cx, PyTypeObject *type)
{
    if (!PyType_HasFeature(type, Py_TPFLAGS_HEAPTYPE))
        return; /* it can neither change nor die */
    if (gg_type_version(type))
        GG_NOTE(cx, type->tp_version_tag);
    else
        gg_spoil(cx);
}

/* Each word from `start` to `end`. The first one reaches back before `start` if it has to. */
GG_APART void
gg_note_span(gg_context *cx, const void *start, size_t size)
{
    if (size > 256)
        gg_spoil(cx);
    for (const char *end = (const char *)start + size; cx->notes && end > (const char *)start;
         end -= 8)
        gg_note_word(cx, end - 8);
}

/* All that a test can find out about a number or a text. */
GG_APART void
gg_note_contents(gg_context *cx, PyObject *value)
{
    if (PyFloat_CheckExact(value)) {
        GG_NOTE(cx, ((PyFloatObject *)value)->ob_fval);
    } else if (PyComplex_CheckExact(value)) {
        gg_note_span(cx, &((PyComplexObject *)value)->cval, 2 * sizeof(double));
    } else if (PyLong_CheckExact(value)) {
        Py_ssize_t *size =
            &((PyVarObject *)value)->ob_size; /* from 3.12, a tag with the sign in it */
        GG_NOTE(cx, *size);
        gg_note_span(cx, size + 1,
                     (PY_VERSION_HEX >= 0x030C0000 ? *size >> 3 : Py_ABS(*size)) * sizeof(digit));
    } else if (PyBytes_CheckExact(value)) {
        GG_NOTE(cx, ((PyVarObject *)value)->ob_size);
        gg_note_span(cx, PyBytes_AS_STRING(value), PyBytes_GET_SIZE(value));
    } else if (PyUnicode_CheckExact(value) && PyUnicode_IS_COMPACT(value)) {
        GG_NOTE(cx, ((PyASCIIObject *)value)->length);
        GG_NOTE(cx, ((PyASCIIObject *)value)->state);
        gg_note_span(cx, PyUnicode_DATA(value),
                     PyUnicode_GET_LENGTH(value) * PyUnicode_KIND(value));
    } else if (PyUnicode_CheckExact(value)) {
        gg_spoil(cx);
    }
}

GG_INLINE bool
gg_is_scalar(PyObject *value)
{
    return PyLong_CheckExact(value) || PyFloat_CheckExact(value) || PyUnicode_CheckExact(value)
           || PyBytes_CheckExact(value) || PyComplex_CheckExact(value) || PyBool_Check(value)
           || value == Py_None;
}

/* Every value that a check goes on to test or to read from comes through here. */
GG_APART void
gg_note_value(gg_context *cx, PyObject *value, bool is_pinned)
{
    /* Small ints and the like are immortal, or before 3.12 have a count that nothing uses up. */
    is_pinned |= value == Py_None || PyBool_Check(value) || Py_REFCNT(value) > 1 << 29;
    if (!gg_set_mark(cx, value, GG_IS_PINNED, is_pinned))
        return;
    bool can_change_class =
        PyType_HasFeature(Py_TYPE(value), Py_TPFLAGS_HEAPTYPE) || PyModule_Check(value);
    if (!is_pinned || can_change_class)
        GG_NOTE(cx, value->ob_type);
    gg_note_type(cx, Py_TYPE(value));
    if (!is_pinned)
        gg_note_contents(cx, value);
}

GG_INLINE PyObject *
gg_noted(gg_context *cx, PyObject *value, bool is_pinned)
{
    if (GG_WITNESSES && cx && value)
        gg_note_value(cx, value, is_pinned);
    return value;
}

/* Make a bound method, or without `self` a mapping proxy, from parts that are noted. It will be
   gone before any scan, so no word of it may be noted. */
GG_APART PyObject *
gg_transient(gg_context *cx, PyObject *inner, PyObject *self)
{
    int was_collecting = PyGC_Disable(); /* on 3.11 an allocation could run a finalizer */
    PyObject *made = self ? PyMethod_New(inner, self) : PyDictProxy_New(inner);
    if (was_collecting)
        PyGC_Enable();
    if (!made)
        gg_spoil(cx);
    if (GG_WITNESSES && cx && made) {
        gg_set_mark(cx, made, GG_IS_PINNED, true);
        for (int i = 0; i < (self ? 2 : 1); i++)
            gg_set_mark(cx, (PyObject **)(made + 1) + i, GG_NOTED_WORD, 0);
    }
    return made;
}

/* Note a dict's version, which pins all that it holds, and say whether that was possible. Versions
   cannot be trusted after 3.12. Nor is one any use if it has changed since the last witness. */
GG_APART bool
gg_note_version(gg_context *cx GG_UNUSED, PyObject *dict GG_UNUSED)
{
#if PY_VERSION_HEX < 0x030D0000
    const char *version = (const char *)(&((PyDictObject *)dict)->ma_used + 1);
    gg_probe *earlier = gg_marked(cx, version, GG_EARLIER_WORD);
    if (!earlier || earlier->word == gg_word_at(version)) {
        gg_note_word(cx, version);
        return true;
    }
    if (gg_set_mark(cx, version, GG_LISTED, 0))
        gg_append(cx, &cx->notes->restless, version, 0);
#endif
    return false;
}
