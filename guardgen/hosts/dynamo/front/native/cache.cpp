/* Dynamo's cache, read through torch's own headers. So a front tries the entries that Dynamo would,
   in its order, and needs no telling of a reset or an invalidation. */

#if PY_VERSION_HEX < 0x030C0000
#define PyUnstable_Code_GetExtra _PyCode_GetExtra
#define PyUnstable_Code_SetExtra _PyCode_SetExtra
#define PyUnstable_Eval_RequestCodeExtraIndex _PyEval_RequestCodeExtraIndex
#endif

namespace {

using Entries = std::list<CacheEntry>;

/* A code object has numbered slots. Dynamo's is on the original code, ours on the rewritten. */
Py_ssize_t dynamo_slot = -1, route_slot = -1;

/* Whether Dynamo moves an entry that hits to the front. It can be switched, but not asked. */
enum { UNKNOWN, MOVES, STAYS } ordering = UNKNOWN;

template <typename T>
T *
in_slot(PyObject *code, Py_ssize_t slot)
{
    void *value = nullptr;
    if (PyCode_Check(code))
        PyUnstable_Code_GetExtra(code, slot, &value);
    return static_cast<T *>(value);
}

/* A frame's code, with the `isolate_recompiles` region that it is looked up in. */
struct Cache {
    PyObject *code;
    int64_t region;

    /* Null if Dynamo would do anything but go through them. Valid until Python runs. */
    Entries *entries() const
    {
        ExtraState *state = in_slot<ExtraState>(code, dynamo_slot);
        if (!state || state->strategy.cur_action == SKIP || !state->precompile_entries.empty())
            return nullptr;
        for (const auto &[id, strategy] : state->region_strategy_map)
            if (id == region && strategy.cur_action == SKIP)
                return nullptr;
        for (auto &[id, entries] : state->cache_entry_map)
            if (id == region)
                return &entries;
        return nullptr;
    }

    CacheEntry *at(size_t index) const
    {
        Entries *all = entries();
        return all && index < all->size() ? &*std::next(all->begin(), index) : nullptr;
    }

    bool has_at(size_t index, PyObject *rewritten) const
    {
        CacheEntry *entry = at(index);
        return entry && entry->code.ptr() == rewritten;
    }

    void move_to_front(size_t index) const
    {
        Entries &all = *entries();
        all.splice(all.begin(), all, std::next(all.begin(), index));
    }
};

/* Given a new code object on which only Dynamo has stored anything. */
bool
find_slots(PyObject *sample)
{
    if (route_slot < 0)
        route_slot = PyUnstable_Eval_RequestCodeExtraIndex(
            [](void *route) { Py_XDECREF(static_cast<PyObject *>(route)); });
    for (Py_ssize_t slot = 0; slot < route_slot; slot++)
        if (in_slot<ExtraState>(sample, slot))
            dynamo_slot = slot;
    return dynamo_slot >= 0;
}

/* set_route(rewritten_code, route or None) */
PyObject *
set_route(PyObject *, PyObject *args)
{
    PyObject *code, *route;
    if (!PyArg_ParseTuple(args, "O!O", &PyCode_Type, &code, &route))
        return nullptr;
    py::object old = keep(in_slot<PyObject>(code, route_slot)); /* to be freed when it is out */
    if (PyUnstable_Code_SetExtra(code, route_slot, route == Py_None ? nullptr : Py_NewRef(route)))
        return PyErr_NoMemory();
    Py_RETURN_NONE;
}

PyObject *
forget_ordering(PyObject *, PyObject *)
{
    ordering = UNKNOWN;
    Py_RETURN_NONE;
}

} // namespace
