/* Making a read that runs Python once in a call, though several functions ask for it.

   Functions cannot share their variables, so they share the outcomes of reads, by owner and key. One
   function's reads differ in their text, even if the owners are one object, so each takes the next
   outcome that it has not taken yet, and reads anew when there is none. */

typedef struct {
    binaryfunc read;
    PyObject *owner;
    int64_t key; /* an address, or an int's value, since each function boxes its own */
    int32_t is_int;
    int32_t number; /* of a function's run, or if it is negative, of an outcome */
} gg_question;

typedef struct {
    gg_question question;
    union {
        int32_t taken;     /* by that run */
        PyObject *outcome; /* gg_failed for a failure, and NULL before the read */
    };
    PyObject *key; /* an outcome owns this and the owner, so that nothing takes their addresses */
} gg_memo;

typedef struct gg_memory {
    size_t count, room;
    gg_memo memos[];
} gg_memory;

/* The question's memo, which is new if there was none. There must be room. */
GG_INLINE gg_memo *
gg_memo_of(gg_memory *memory, gg_question question)
{
    size_t at = gg_mix(gg_mix((uintptr_t)question.owner + question.key) + question.number) >> 32;
    for (;; at++) {
        gg_memo *memo = &memory->memos[at & (memory->room - 1)];
        if (!memo->question.read) {
            memory->count++;
            memo->question = question;
            return memo;
        }
        if (!memcmp(&memo->question, &question, sizeof question))
            return memo;
    }
}

GG_APART bool
gg_grow_memory(gg_context *cx)
{
    gg_memory *old = cx->memory;
    size_t room = old ? 4 * old->room : 16;
    gg_memory *memory = PyMem_Calloc(1, sizeof *memory + room * sizeof(gg_memo));
    if (!memory)
        return PyErr_NoMemory(), false;
    memory->room = room;
    for (size_t i = 0; old && i < old->room; i++)
        if (old->memos[i].question.read)
            *gg_memo_of(memory, old->memos[i].question) = old->memos[i];
    PyMem_Free(old);
    cx->memory = memory;
    return true;
}

GG_APART void
gg_forget(gg_memory *memory)
{
    for (gg_memo *memo = memory->memos; memo < memory->memos + memory->room; memo++) {
        if (memo->key) {
            Py_DECREF(memo->outcome);
            Py_DECREF(memo->key);
            Py_DECREF(memo->question.owner);
        }
    }
    PyMem_Free(memory);
}

GG_APART PyObject *
gg_read_once(gg_context *cx, binaryfunc read, PyObject *owner, PyObject *key)
{
    bool is_full = !cx->memory || cx->memory->count + 2 > cx->memory->room / 4 * 3;
    if (is_full && !gg_grow_memory(cx))
        return NULL;
    int64_t word = PyLong_CheckExact(key) ? gg_int_word(key) : GG_TOO_BIG;
    gg_question question = {read, owner, word == GG_TOO_BIG ? (intptr_t)key : word,
                            word != GG_TOO_BIG, cx->run & INT32_MAX};
    int32_t taken = ++gg_memo_of(cx->memory, question)->taken;
    question.number = -taken;
    gg_memo *memo = gg_memo_of(cx->memory, question);
    if (!memo->key) {
        PyObject *result = read(owner, key);
        if (!result && gg_forgive() == GG_ERROR)
            return NULL;
        memo->outcome = result ? result : Py_NewRef(gg_failed);
        memo->key = Py_NewRef(key);
        Py_INCREF(owner);
    }
    return memo->outcome == gg_failed ? NULL : Py_NewRef(memo->outcome);
}
