/* What `returns` gives, and finding the target that `make` has made for it.

   A result comes in parts: the items of a tuple, or else one value. Python keeps the targets, by
   strict equality. The table here remembers Python's answers, so that a known key is never built. */

/* A word is an int, shifted and with its lowest bit set, or else the address of a snapshot. */
typedef struct {
    uint64_t hash;
    PyObject *target;
    size_t form; /* twice the number of words, and one more if they are a tuple's */
    uint64_t words[];
} gg_key;

typedef struct {
    size_t mask, count;
    gg_key *slots[];
} gg_key_index;

/* A dispatcher's `kept` list owns every key and every index, the outgrown ones too. So a search is
   safe while another thread, or an `__eq__`, adds a key. */
#define GG_PUBLISHED(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define GG_PUBLISH(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)

enum { GG_NO_HASH, GG_DEEPEST_HASHED = 8 };

GG_INLINE gg_number
gg_borrowed(PyObject *object)
{
    return (gg_number){object, 0};
}

GG_INLINE bool
gg_fits_word(int64_t value)
{
    return value >= INT64_MIN / 2 && value <= INT64_MAX / 2;
}

GG_INLINE uint64_t
gg_word_of(PyObject *object)
{
    int64_t value = PyLong_CheckExact(object) ? gg_int_word(object) : GG_TOO_BIG;
    return gg_fits_word(value) ? (uint64_t)value << 1 | 1 : (uintptr_t)object;
}

GG_INLINE uint64_t
gg_fold(uint64_t hash, uint64_t part)
{
    return (hash << 23 | hash >> 41) ^ part * UINT64_C(0x9E3779B97F4A7C15);
}

/* Odd, or else GG_NO_HASH, perhaps with an exception. Then only Python can look the value up. */
GG_APART uint64_t
gg_hash_of_part(PyObject *part, int depth)
{
    if (PyFloat_CheckExact(part))
        return isnan(PyFloat_AS_DOUBLE(part)) ? 1 : gg_mix(gg_float_word(part)) | 1;
    if (!PyTuple_Check(part)) {
        Py_hash_t hash = Py_TYPE(part)->tp_hash == PyObject_HashNotImplemented ? -1 : gg_hash(part);
        return hash == -1 ? GG_NO_HASH : (uint64_t)hash << 1 | 1;
    }
    uint64_t hash = 0;
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(part); i++) {
        uint64_t item = depth ? gg_hash_of_part(PyTuple_GET_ITEM(part, i), depth - 1) : GG_NO_HASH;
        if (item == GG_NO_HASH)
            return GG_NO_HASH;
        hash = gg_fold(hash, item);
    }
    return gg_mix(hash) | 1;
}

/* The part's word, and what it adds to the hash. */
GG_INLINE uint64_t
gg_take_part(gg_number part, uint64_t *word)
{
    if (part.object == GG_NATIVE_INT)
        return *word = gg_fits_word(part.value) ? (uint64_t)part.value << 1 | 1 : GG_NO_HASH;
    if (part.object == GG_NATIVE_BOOL)
        return *word = (uintptr_t)(part.value ? Py_True : Py_False);
    *word = gg_word_of(part.object);
    PyTypeObject *type = Py_TYPE(part.object);
    if (*word & 1 || type == &PyBool_Type || part.object == Py_None
        || type->tp_hash == PyBaseObject_Type.tp_hash)
        return *word;
    return gg_hash_of_part(part.object, GG_DEEPEST_HASHED);
}

/* For words that are not all the same: an object may still equal its snapshot. */
GG_APART int
gg_equal_words(gg_context *cx, const uint64_t *words, const gg_key *key)
{
    int same = 1;
    for (size_t i = 0; same == 1 && i < key->form / 2; i++) {
        uint64_t word = words[i], kept = key->words[i];
        if (word != kept)
            same = (word | kept) & 1 ? 0 : gg_equal(cx, gg_text_of(word), gg_text_of(kept));
    }
    return same;
}

/* Borrowed, or NULL, perhaps with an exception. `words` has room for the parts. */
GG_INLINE PyObject *
gg_find_target(gg_context *cx, const gg_number *parts, size_t form, uint64_t *words)
{
    uint64_t hash = 0;
    GG_UNROLLED
    for (size_t i = 0; i < form / 2; i++) {
        uint64_t part = gg_take_part(parts[i], &words[i]);
        if (GG_UNLIKELY(part == GG_NO_HASH))
            return NULL;
        hash = gg_fold(hash, part);
    }
    cx->key_hash = hash = gg_mix(hash) | 1;
    gg_key_index *index = GG_PUBLISHED(cx->state->keys);
    gg_key *key;
    for (size_t at = hash >> 32; index && (key = GG_PUBLISHED(index->slots[at & index->mask])); at++) {
        if (key->hash != hash || key->form != form)
            continue;
        uint64_t difference = 0;
        for (size_t i = 0; i < form / 2; i++)
            difference |= words[i] ^ key->words[i];
        int same = GG_LIKELY(!difference) ? 1 : gg_equal_words(cx, words, key);
        if (same)
            return same == 1 ? key->target : NULL;
    }
    return NULL;
}

GG_INLINE PyObject *
gg_boxed(gg_number part)
{
    return gg_to_object(gg_from_number(part));
}

GG_APART int
gg_build_result(gg_context *cx, const gg_number *parts, size_t form)
{
    if (cx->state->find && gg_forgive() == GG_ERROR) /* Python will meet the exception again */
        return -1;
    PyObject *result = form & 1 ? PyTuple_New(form / 2) : gg_boxed(parts[0]);
    for (size_t i = 0; result && form & 1 && i < form / 2; i++) {
        PyObject *item = gg_boxed(parts[i]);
        PyTuple_SET_ITEM(result, i, item);
        if (!item)
            Py_CLEAR(result);
    }
    cx->result = result;
    cx->is_in_parts = form & 1;
    return result ? 1 : -1;
}

/* An entry's last step. It borrows the parts, and leaves a target or a result in the context. */
GG_INLINE int
gg_result(gg_context *cx, const gg_number *parts, size_t count, bool is_tuple, uint64_t *words)
{
    gg_state *state = cx->state;
    size_t form = 2 * count + is_tuple;
    if (state->find ? (cx->target = gg_find_target(cx, parts, form, words)) != NULL
                    : state->is_dispatcher)
        return 1;
    return gg_build_result(cx, parts, form);
}

#define GG_RESULT(is_tuple, count, ...) \
    gg_result(cx, (gg_number[]){__VA_ARGS__}, count, is_tuple, (uint64_t[count]){0})

/* Zeroed memory that lasts as long as the dispatcher. */
GG_COLD void *
gg_keep_memory(gg_state *state, size_t size)
{
    PyObject *bytes = PyBytes_FromStringAndSize(NULL, size);
    bool is_kept = bytes && PyList_Append(state->kept, bytes) == 0;
    Py_XDECREF(bytes);
    return is_kept ? memset(PyBytes_AS_STRING(bytes), 0, size) : NULL;
}

GG_INLINE void
gg_file_key(gg_key_index *index, gg_key *key)
{
    size_t at = key->hash >> 32;
    while (index->slots[at & index->mask])
        at++;
    GG_PUBLISH(index->slots[at & index->mask], key);
    index->count++;
}

/* The index is kept at most a quarter full. */
GG_COLD bool
gg_add_key(gg_state *state, gg_key *key)
{
    gg_key_index *old = state->keys, *index = old;
    if (!old || 4 * old->count > old->mask) {
        size_t room = old ? 2 * (old->mask + 1) : 16;
        if (!(index = gg_keep_memory(state, sizeof *index + room * sizeof key)))
            return false;
        index->mask = room - 1;
        for (size_t i = 0; old && i <= old->mask; i++)
            if (old->slots[i])
                gg_file_key(index, old->slots[i]);
    }
    gg_file_key(index, key);
    GG_PUBLISH(state->keys, index);
    return true;
}

/* `found` has the target, and the snapshot of its key. */
GG_COLD bool
gg_remember(gg_context *cx, PyObject *found)
{
    PyObject **parts = &PyTuple_GET_ITEM(found, 1);
    size_t count = 1;
    if (cx->is_in_parts) {
        PyObject *items = PyTuple_GET_ITEM(*parts, GG_FROZEN_PARTS);
        parts = &PyTuple_GET_ITEM(items, 0);
        count = PyTuple_GET_SIZE(items);
    }
    gg_key *key = gg_keep_memory(cx->state, sizeof *key + count * sizeof(uint64_t));
    if (!key || PyList_Append(cx->state->kept, found) < 0)
        return false;
    *key = (gg_key){cx->key_hash, PyTuple_GET_ITEM(found, 0), 2 * count + cx->is_in_parts};
    for (size_t i = 0; i < count; i++)
        key->words[i] = gg_word_of(parts[i]);
    bool is_added;
    Py_BEGIN_CRITICAL_SECTION(cx->state);
    is_added = gg_add_key(cx->state, key);
    Py_END_CRITICAL_SECTION();
    return is_added;
}

/* Ask Python for the target of a key that the table lacks, and call it. Consumes the result. */
GG_APART PyObject *
gg_call_made(gg_context *cx, PyObject *const *args, Py_ssize_t count, PyObject *keywords)
{
    PyObject *found = PyObject_CallFunctionObjArgs(
        cx->state->find, cx->result, cx->key_hash == GG_NO_HASH ? Py_False : Py_True, NULL);
    Py_DECREF(cx->result);
    PyObject *answer = NULL;
    if (found && (PyTuple_GET_SIZE(found) == 1 || gg_remember(cx, found)))
        answer = PyObject_Vectorcall(PyTuple_GET_ITEM(found, 0), args, count, keywords);
    Py_XDECREF(found);
    return answer;
}
