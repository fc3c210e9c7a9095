/* Keeping witnesses, and choosing when to record.

   A witness belongs to one subtree function and the address of one subject. It is recorded the
   second time that the pair holds. One that proves useless is recorded again only after a growing
   wait; meanwhile the function runs, and the subtrees inside it get witnesses of their own. */

typedef int (*gg_check)(gg_context *, PyObject *);

/* Run a subtree function: 1 if it holds, 0 if not, -1 if an exception has to propagate. */
GG_INLINE int
gg_subtree(gg_context *cx, gg_check check, PyObject *subject)
{
    unsigned int outer = cx->run;
    cx->run = ++cx->runs;
    int outcome = check(cx, subject);
    cx->run = outer;
    return outcome == GG_ERROR ? -1 : outcome != GG_MISS;
}

#if !GG_WITNESSES

#define gg_witnessed gg_subtree
#define gg_free_witnesses(table) ((void)0)

#else

enum {
    GG_NEIGHBOURS = 4,       /* the places where a witness may be */
    GG_WORTHWHILE_HITS = 16, /* by then a witness has paid for its recording */
    GG_MOST_FAILURES = 5,    /* each makes the wait four times as long */
    GG_BUDGET = 64,          /* all witnesses together, in units of the largest */
};

typedef struct {
    gg_check check;
    const PyObject *subject; /* only ever compared */
    gg_probe *probes;        /* words, then traits, then restless dicts */
    gg_traits_reader read_traits;
    uint32_t words, traits, count;
    uint32_t hits;
    uint16_t wait, failures;
    bool is_current;
} gg_witness;

typedef struct gg_witnesses {
    size_t mask, probes, most_probes;
    gg_witness places[];
} gg_witnesses;

GG_COLD void
gg_drop_probes(gg_witnesses *table, gg_witness *witness)
{
    PyMem_RawFree(witness->probes);
    table->probes -= witness->count;
    witness->probes = NULL;
    witness->words = witness->traits = witness->count = witness->is_current = 0;
}

GG_COLD void
gg_drop_all(gg_witnesses *table)
{
    for (size_t i = 0; table->probes && i < table->mask + GG_NEIGHBOURS; i++)
        gg_drop_probes(table, &table->places[i]);
}

GG_COLD void
gg_free_witnesses(gg_witnesses *table)
{
    if (table)
        gg_drop_all(table);
    PyMem_RawFree(table);
}

GG_INLINE gg_witness *
gg_neighbours(gg_witnesses *table, gg_check check, const PyObject *subject)
{
    return table->places + (gg_mix((uintptr_t)subject + 31 * (uintptr_t)check) >> 32 & table->mask);
}

/* Valid until Python code, or another subtree, runs. */
GG_INLINE gg_witness *
gg_witness_of(gg_witnesses *table, gg_check check, const PyObject *subject)
{
    gg_witness *witness = table ? gg_neighbours(table, check, subject) : NULL;
    for (int i = 0; witness && i < GG_NEIGHBOURS; i++)
        if (witness[i].subject == subject && witness[i].check == check)
            return witness + i;
    return NULL;
}

/* Give the pair a place, if one is free or has gone unused. Subjects may be long dead. */
GG_APART void
gg_admit(gg_context *cx, gg_check check, const PyObject *subject)
{
    gg_witnesses *table = cx->state->witnesses;
    if (!table) {
        size_t size = (size_t)1 << (33 - __builtin_clz(cx->subtree_reads | 255));
        table = cx->state->witnesses =
            PyMem_RawCalloc(1, sizeof *table + (size + GG_NEIGHBOURS) * sizeof(gg_witness));
        if (!table)
            return;
        table->mask = size - 1;
    }
    gg_witness *first = gg_neighbours(table, check, subject), *chosen = NULL;
    for (gg_witness *place = first; place < first + GG_NEIGHBOURS && !chosen; place++)
        chosen = place->check ? NULL : place;
    for (gg_witness *place = first; place < first + GG_NEIGHBOURS && !chosen; place++) {
        chosen = place->hits ? NULL : place;
        place->hits /= 2;
    }
    if (chosen) {
        gg_drop_probes(table, chosen);
        /* In a crowded table, recording at once would be wasted on what is soon pushed out. */
        *chosen = (gg_witness){
            .check = check, .subject = subject, .wait = chosen->check ? GG_WORTHWHILE_HITS : 0};
    }
}

/* In order, since each word may be what proves that the next can be read. */
GG_INLINE bool
gg_is_unchanged(const gg_witness *witness)
{
    const gg_probe *probe = witness->probes, *end = probe + witness->words;
    _Pragma("GCC unroll 8")
    for (; probe < end; probe++)
        if (GG_UNLIKELY(gg_word_at(probe->at) != probe->word))
            return false;
    for (end += witness->traits; probe < end; probe++)
        if (GG_UNLIKELY(witness->read_traits(probe->at) != probe->word))
            return false;
    return true;
}

GG_COLD void
gg_count_failure(gg_witness *witness)
{
    witness->failures += witness->failures < GG_MOST_FAILURES;
    witness->wait = (1 << 2 * witness->failures) - 3;
    witness->is_current = false;
}

GG_COLD void
gg_keep(gg_witnesses *table, gg_witness *witness, const gg_notes *notes)
{
    const gg_probes *parts[] = {&notes->words, &notes->traits, &notes->restless};
    size_t count = notes->words.count + notes->traits.count + notes->restless.count;
    gg_drop_probes(table, witness);
    table->most_probes = Py_MAX(Py_MAX(table->most_probes, count), 1024);
    if (table->probes + count > GG_BUDGET * table->most_probes)
        gg_drop_all(table);
    if (!count || count > UINT32_MAX
        || !(witness->probes = PyMem_RawMalloc(count * sizeof(gg_probe)))) {
        gg_count_failure(witness);
        return;
    }
    for (int part = 0; part < 3; part++)
        for (size_t i = 0; i < parts[part]->count; i++)
            witness->probes[witness->count++] = parts[part]->items[i];
    witness->words = notes->words.count;
    witness->traits = notes->traits.count;
    witness->read_traits = notes->read_traits;
    witness->hits = 1;
    witness->is_current = true;
    table->probes += count;
}

GG_COLD int
gg_record(gg_context *cx, gg_witness *witness, gg_check check, PyObject *subject)
{
    gg_notes notes = {0};
    cx->notes = &notes;
    for (size_t i = 0; i < witness->count; i++)
        gg_set_mark(cx, witness->probes[i].at, GG_EARLIER_WORD, witness->probes[i].word);
    gg_note_value(cx, subject, false);
    int holds = gg_subtree(cx, check, subject);
    bool is_complete = holds == 1 && cx->notes == &notes;
    cx->notes = NULL;
    if ((witness = gg_witness_of(cx->state->witnesses, check, subject))) {
        if (is_complete)
            gg_keep(cx->state->witnesses, witness, &notes);
        else
            gg_count_failure(witness);
    }
    PyMem_RawFree(notes.words.items);
    PyMem_RawFree(notes.traits.items);
    PyMem_RawFree(notes.restless.items);
    PyMem_RawFree(notes.marks.items);
    return holds;
}

/* As gg_subtree, but through the subject's witness if it has one. */
GG_APART int
gg_witnessed(gg_context *cx, gg_check check, PyObject *subject)
{
    if (cx->notes || cx->is_probing) /* it is part of a larger witness, or it is not all run */
        return gg_subtree(cx, check, subject);
    gg_witness *witness = gg_witness_of(cx->state->witnesses, check, subject);
    if (witness && !witness->is_current) {
        if (!witness->wait)
            return gg_record(cx, witness, check, subject);
        witness->wait--;
        return gg_subtree(cx, check, subject);
    }
    if (witness && gg_is_unchanged(witness)) {
        witness->hits += witness->hits < UINT16_MAX;
        return 1;
    }
    /* After a miss the witness stays: it was right to fail, and may hold again. */
    int holds = gg_subtree(cx, check, subject);
    if (holds != 1)
        return holds;
    if (!(witness = gg_witness_of(cx->state->witnesses, check, subject))) {
        gg_admit(cx, check, subject);
    } else if (witness->hits > GG_WORTHWHILE_HITS) {
        gg_drop_probes(cx->state->witnesses, witness);
        witness->failures = witness->wait = 0;
    } else {
        gg_count_failure(witness);
    }
    return 1;
}

#endif
