/* Point a cache entry's lookup at Dynamo's own tree again, through torch's own headers. */

#include <torch/csrc/dynamo/cache_entry.h>
#include <torch/csrc/dynamo/extra_state.h>

#if PY_VERSION_HEX < 0x030C0000
#define PyUnstable_Code_GetExtra _PyCode_GetExtra
#endif

namespace {

constexpr Py_ssize_t MOST_SLOTS = 255;

void *
in_slot(PyObject *code, Py_ssize_t slot)
{
    void *value = nullptr;
    PyUnstable_Code_GetExtra(code, slot, &value);
    return value;
}

void *
address_of(PyObject *root)
{
    auto *instance = reinterpret_cast<py::detail::instance *>(root);
    return instance->simple_layout ? instance->simple_value_holder[0] : instance->nonsimple.values_and_holders[0];
}

template <typename State>
void
repoint(State &state, void *ours, void *tree)
{
    auto among = [=](std::list<CacheEntry> &entries) {
        for (CacheEntry &entry : entries)
            if (entry.root_mgr == ours)
                entry.root_mgr = tree;
    };
    if constexpr (requires { state.cache_entry_map; }) /* from 2.13, a list for each region */
        for (auto &region : state.cache_entry_map)
            among(region.second);
    else
        among(state.cache_entry_list);
}

/* hand_back(sample, code, our_root, tree). Only Dynamo has stored anything on the sample code.
   No Python runs in here, so no other thread can free an entry meanwhile. */
PyObject *
hand_back(PyObject *, PyObject *args)
{
    PyObject *sample, *code, *ours, *tree;
    if (!PyArg_ParseTuple(args, "O!O!OO", &PyCode_Type, &sample, &PyCode_Type, &code, &ours, &tree))
        return nullptr;
    for (Py_ssize_t slot = 0; slot < MOST_SLOTS; slot++)
        if (void *state = in_slot(sample, slot) ? in_slot(code, slot) : nullptr)
            repoint(*static_cast<ExtraState *>(state), address_of(ours), address_of(tree));
    Py_RETURN_NONE;
}

PyMethodDef functions[] = {{"hand_back", hand_back, METH_VARARGS, nullptr}, {}};
PyModuleDef definition = {PyModuleDef_HEAD_INIT, "guardgen_handback", nullptr, 0, functions};

} // namespace

PyMODINIT_FUNC PyInit_guardgen_handback() { return PyModuleDef_Init(&definition); }
