/* Finding an entry by its constants. */

/* A row is `columns` words and then an entry's number. The last `texts` columns stand for a str or
   bytes: a row has the place of the constant there, and a key has the object's address. */
typedef struct {
    int index; /* the constant that holds this table's hash index */
    int columns, texts, count;
    const int64_t *rows;
    const char *bound; /* for each column, '1' if a row has there the place of a word in `words` */
    int words;         /* the constant that holds those */
} gg_table;

GG_INLINE int64_t
gg_bool_word(PyObject *value)
{
    return value == Py_True;
}
GG_INLINE int64_t
gg_text_word(PyObject *value)
{
    return (intptr_t)value;
}
GG_INLINE PyObject *
gg_text_of(int64_t word)
{
    return (PyObject *)(intptr_t)word;
}

GG_INLINE int64_t
gg_float_word(PyObject *value)
{
    union {
        double number;
        int64_t bits;
    } word = {PyFloat_AS_DOUBLE(value)};
    return word.bits;
}

/* The index has 8 to 16 slots for each row, so that a search seldom takes a second step. */
GG_INLINE int
gg_index_bits(const gg_table *table)
{
    return 35 - __builtin_clz(table->count);
}

/* Each column has its own multiplier, so the products do not wait for each other. */
GG_INLINE size_t
gg_first_slot(const gg_table *table, const int64_t *key)
{
    uint64_t hash = 0;
    GG_UNROLLED
    for (int i = 0; i < table->columns; i++) {
        uint64_t word = i < table->columns - table->texts ? key[i] : gg_hash(gg_text_of(key[i]));
        hash += word * (gg_mix(gg_mix(i + 1)) | 1);
    }
    return gg_mix(hash) >> (64 - gg_index_bits(table));
}

GG_INLINE bool
gg_row_matches(gg_context *cx, const gg_table *table, const int64_t *row, const int64_t *key)
{
    int words = table->columns - table->texts;
    int64_t difference = 0;
    GG_UNROLLED
    for (int i = 0; i < words; i++)
        difference |= row[i] ^ key[i];
    GG_UNROLLED
    for (int i = words; i < table->columns; i++)
        difference |= !gg_same_text(gg_text_of(key[i]), cx->k[row[i]]);
    return difference == 0;
}

/* The entry of the key's row, or GG_MISS. The index has its slots, and then a copy of the rows. A
   slot has where its row ends, or 0 if it is empty. */
GG_INLINE int
gg_find(gg_context *cx, const gg_table *table, const int64_t *key)
{
    const uint32_t *slots = (const uint32_t *)PyBytes_AS_STRING(cx->k[table->index]);
    size_t mask = ((size_t)1 << gg_index_bits(table)) - 1;
    for (size_t at = gg_first_slot(table, key); slots[at]; at = (at + 1) & mask) {
        const int64_t *end = (const int64_t *)(slots + mask + 1) + slots[at];
        if (GG_LIKELY(gg_row_matches(cx, table, end - table->columns, key)))
            return *end;
    }
    return GG_MISS;
}

/* A str's hash differs between processes, so the index is made at run time. */
GG_COLD PyObject *
gg_new_index(const gg_table *table, PyObject *const *constants)
{
    size_t mask = ((size_t)1 << gg_index_bits(table)) - 1;
    size_t size = table->count * (table->columns + 1) * sizeof(int64_t);
    PyObject *index = PyBytes_FromStringAndSize(NULL, (mask + 1) * sizeof(uint32_t) + size);
    if (!index)
        return NULL;
    uint32_t *slots = memset(PyBytes_AS_STRING(index), 0, PyBytes_GET_SIZE(index));
    int64_t *rows = memcpy(slots + mask + 1, table->rows, size);
    for (int number = 0; number < table->count; number++) {
        int64_t *row = rows + number * (table->columns + 1), key[table->columns];
        for (int i = 0; i < table->columns; i++) {
            if (table->bound && table->bound[i] == '1')
                row[i] = ((const int64_t *)PyBytes_AS_STRING(constants[table->words]))[row[i]];
            key[i] = i < table->columns - table->texts ? row[i] : gg_text_word(constants[row[i]]);
        }
        size_t at = gg_first_slot(table, key);
        while (slots[at])
            at = (at + 1) & mask;
        slots[at] = row + table->columns - rows;
    }
    return index;
}
