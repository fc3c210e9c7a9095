/* The two things that need torch's C++: the thread's state, and a cache entry's pointer to its guards. */

#include <Python.h>

#include <ATen/SavedTensorHooks.h>
#include <c10/core/impl/LocalDispatchKeySet.h>

namespace {

/* How a pybind11 instance begins. */
struct Bound {
    PyObject_HEAD
    void *value;
};

/* How Dynamo's CacheEntry begins. */
struct CacheEntry {
    PyObject *guard_manager, *code, *compile_id;
    void *root;
};

void *value_of(PyObject *bound) { return reinterpret_cast<Bound *>(bound)->value; }

enum { VERDICT, ASK_DYNAMO, HOOKS_GUARD, INCLUDED, EXCLUDED, PARTS };

bool
has_recorded_keys(PyObject *const *parts)
{
    c10::impl::LocalDispatchKeySet now = c10::impl::tls_local_dispatch_key_set();
    return now.included_.raw_repr() == PyLong_AsUnsignedLongLongMask(parts[INCLUDED])
           && now.excluded_.raw_repr() == PyLong_AsUnsignedLongLongMask(parts[EXCLUDED]);
}

/* Whether the entry holds for a frame's locals. */
PyObject *
pass(PyObject *self, PyObject *locals)
{
    PyObject *const *parts = &PyTuple_GET_ITEM(self, 0);
    PyObject *verdict = PyObject_CallOneArg(parts[VERDICT], locals);
    if (!verdict || verdict == Py_None)
        return verdict;
    bool holds = PyObject_Not(verdict); /* the first entry */
    Py_DECREF(verdict);
    if (!holds || !has_recorded_keys(parts))
        return PyObject_CallOneArg(parts[ASK_DYNAMO], locals);
    if (parts[HOOKS_GUARD] != Py_None && !at::SavedTensorDefaultHooks::get_tls_state().stack.empty())
        return PyObject_CallOneArg(parts[HOOKS_GUARD], locals);
    Py_RETURN_TRUE;
}

PyMethodDef pass_definition = {"gate", pass, METH_O, nullptr};

/* gate(verdict, ask_dynamo, hooks_guard, included, excluded) */
PyObject *
gate(PyObject *, PyObject *parts)
{
    if (PyTuple_GET_SIZE(parts) != PARTS)
        return PyErr_Format(PyExc_TypeError, "gate takes %d arguments", PARTS);
    return PyCFunction_New(&pass_definition, parts);
}

/* repoint(wrapper, old_root, new_root): whether the wrapper's cache entry was there to change.
   No Python runs in here, so no other thread can free the entry meanwhile. */
PyObject *
repoint(PyObject *, PyObject *args)
{
    PyObject *wrapper, *old_root, *new_root;
    if (!PyArg_ParseTuple(args, "OOO", &wrapper, &old_root, &new_root))
        return nullptr;
    PyObject *bound = PyObject_GetAttrString(wrapper, "cache_entry");
    if (!bound)
        return nullptr;
    auto *entry = static_cast<CacheEntry *>(bound == Py_None ? nullptr : value_of(bound));
    bool is_known = entry && entry->guard_manager == wrapper && entry->root == value_of(old_root);
    if (is_known)
        entry->root = value_of(new_root);
    Py_DECREF(bound);
    if (entry && !is_known)
        return PyErr_Format(PyExc_RuntimeError, "this torch lays its cache entries out in an unknown way");
    return PyBool_FromLong(is_known);
}

PyMethodDef functions[] = {{"gate", gate, METH_VARARGS, nullptr}, {"repoint", repoint, METH_VARARGS, nullptr}, {}};
PyModuleDef definition = {PyModuleDef_HEAD_INIT, "guardgen_gate", nullptr, 0, functions};

} // namespace

PyMODINIT_FUNC PyInit_guardgen_gate() { return PyModuleDef_Init(&definition); }
