/* What Dynamo's lookup runs in place of an entry's guards. gate.py says what a gate is made of.
   It is C++ because the state of torch's threads is. */

#include <Python.h>

#include <algorithm>

#include <ATen/PythonTorchFunctionTLS.h>
#include <ATen/SavedTensorHooks.h>
#include <ATen/core/TensorBase.h>
#include <c10/core/GradMode.h>
#include <c10/core/impl/LocalDispatchKeySet.h>

namespace {

using at::impl::PythonTorchFunctionTLS;

/* The items of gate.Gate, gate.Words and Record.counts. */
struct Gate {
    PyObject *verdict, *refuter, *tree, *global_state, *judges, *hooks_judge, *keys_judge;
    PyObject *siblings, *give_up, *words, *counts;
};
struct Words {
    uint64_t included, excluded, grad_mode, wants_no_modes, is_open, patience, search, debt;
};
struct Counts {
    uint64_t calls, fallbacks;
};

const Gate &parts(PyObject *gate) { return *reinterpret_cast<Gate *>(&PyTuple_GET_ITEM(gate, 0)); }

template <typename T>
T &
viewed(PyObject *view)
{
    return *static_cast<T *>(PyMemoryView_GET_BUFFER(view)->buf);
}

Words &words(PyObject *gate) { return viewed<Words>(parts(gate).words); }
Counts &counts(PyObject *gate) { return viewed<Counts>(parts(gate).counts); }

/* Keys in a lookup's own dict of locals, by which its first gate tells the others what it found. */
PyObject *chosen_key, *unchosen_key;
uint64_t searches;

/* Dynamo takes an exception in a guard for a miss, and so do these. */
bool
is_true(PyObject *result)
{
    int truth = result ? PyObject_IsTrue(result) : -1;
    Py_XDECREF(result);
    if (truth < 0)
        PyErr_Clear();
    return truth > 0;
}

bool accepts(PyObject *judge, PyObject *locals) { return is_true(PyObject_CallOneArg(judge, locals)); }

/* Run a generated function, with __torch_function__ off as it is for Dynamo's guards. */
bool
selects(PyObject *function, PyObject *locals)
{
    auto state = PythonTorchFunctionTLS::get_disabled_state();
    PythonTorchFunctionTLS::set_disabled_state(at::impl::ALL_DISABLED);
    PyObject *entry = PyObject_CallOneArg(function, locals);
    PythonTorchFunctionTLS::set_disabled_state(state);
    bool is_selected = entry && entry != Py_None;
    if (entry)
        Py_DECREF(entry);
    else
        PyErr_Clear();
    return is_selected;
}

/* Dynamo cares only for hooks on saved tensors that are graphs. Checkpointing's are functions. */
bool
may_inline_hooks()
{
    const auto &stack = at::SavedTensorDefaultHooks::get_tls_state().stack;
    return !stack.empty() && !PyFunction_Check(stack.top().first.data_);
}

/* The leaves at the root of Dynamo's tree. If this fails, so does the tree. */
bool
state_holds(PyObject *gate, PyObject *locals)
{
    const Gate &its = parts(gate);
    if (its.global_state != Py_None && !is_true(PyObject_CallNoArgs(its.global_state)))
        return false;
    if (words(gate).wants_no_modes && PythonTorchFunctionTLS::stack_len())
        return false;
    if (its.hooks_judge != Py_None && may_inline_hooks() && !accepts(its.hooks_judge, locals))
        return false;
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(its.judges); i++)
        if (!accepts(PyTuple_GET_ITEM(its.judges, i), locals))
            return false;
    return true;
}

/* What of the thread's state is quick to read, and tells which check is likelier to fail. */
struct Thread {
    c10::impl::LocalDispatchKeySet keys = c10::impl::tls_local_dispatch_key_set();
    bool grad_mode = c10::GradMode::is_enabled();
};

bool
holds(PyObject *gate, PyObject *locals, const Thread &thread)
{
    const Words &then = words(gate);
    if (!then.is_open)
        return false;
    bool has_same_keys = thread.keys.included_.raw_repr() == then.included
                         && thread.keys.excluded_.raw_repr() == then.excluded;
    if (has_same_keys && thread.grad_mode == then.grad_mode)
        return selects(parts(gate).verdict, locals) && state_holds(gate, locals);
    return state_holds(gate, locals) && selects(parts(gate).verdict, locals)
           && (has_same_keys || is_true(PyObject_CallNoArgs(parts(gate).keys_judge)));
}

bool
is_refuted(PyObject *gate, PyObject *locals)
{
    return !selects(parts(gate).refuter, locals) || !state_holds(gate, locals);
}

PyObject *
decided(PyObject *gate, bool is_hit)
{
    words(gate).debt -= words(gate).debt > 0;
    counts(gate).calls += is_hit;
    return PyBool_FromLong(is_hit);
}

/* The first of the other siblings that holds, which is then tried first. A new reference, or null.
   Those that were tried have the same `search`. Python code may change the list meanwhile. */
PyObject *
find_sibling(PyObject *gate, PyObject *locals, const Thread &thread)
{
    PyObject *siblings = parts(gate).siblings;
    uint64_t search = words(gate).search = ++searches;
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(siblings); i++) {
        if (PyList_GET_ITEM(siblings, i) == gate)
            continue;
        PyObject *sibling = Py_NewRef(PyList_GET_ITEM(siblings, i));
        words(sibling).search = search;
        if (holds(sibling, locals, thread)) {
            PyObject **items = PySequence_Fast_ITEMS(siblings);
            if (i < PyList_GET_SIZE(siblings))
                std::rotate(items, items + i, items + i + 1);
            return sibling;
        }
        Py_DECREF(sibling);
    }
    return nullptr;
}

/* No sibling holds, so this answer may cause a recompile: only a sure miss will do without Dynamo.
   The lookup counts for the gate that came first in it, and as one fallback at most. */
PyObject *
settle(PyObject *gate, PyObject *locals, PyObject *tally)
{
    if (is_refuted(gate, locals))
        return decided(gate, false);
    if (PyList_GET_ITEM(tally, 1) == Py_False) {
        PyList_SetItem(tally, 1, Py_NewRef(Py_True));
        counts(PyList_GET_ITEM(tally, 0)).fallbacks++;
    }
    if (++words(gate).debt > words(gate).patience) {
        words(gate).debt = 0;
        is_true(PyObject_CallNoArgs(parts(gate).give_up));
    }
    return PyObject_CallOneArg(parts(gate).tree, locals);
}

/* It takes the reference to the value. */
bool
store(PyObject *locals, PyObject *key, PyObject *value)
{
    bool is_stored = value && !PyDict_SetItem(locals, key, value);
    Py_XDECREF(value);
    return is_stored;
}

PyObject *
decide(PyObject *gate, PyObject *locals)
{
    if (PyObject *chosen = PyDict_GetItem(locals, chosen_key)) {
        if (chosen == gate)
            return PyDict_DelItem(locals, chosen_key) ? nullptr : decided(gate, true);
        bool was_tried = words(gate).search == words(chosen).search;
        return decided(gate, !was_tried && holds(gate, locals, {}));
    }
    PyObject *tally = PyDict_GetItem(locals, unchosen_key);
    if (tally && parts(PyList_GET_ITEM(tally, 0)).siblings == parts(gate).siblings)
        return settle(gate, locals, tally);

    Thread thread;
    if (holds(gate, locals, thread))
        return decided(gate, true);
    if (PyObject *chosen = find_sibling(gate, locals, thread))
        return store(locals, chosen_key, chosen) ? decided(gate, false) : nullptr;
    counts(gate).calls++;
    tally = Py_BuildValue("[OO]", gate, Py_False);
    return store(locals, unchosen_key, tally) ? settle(gate, locals, tally) : nullptr;
}

PyObject *
vouch(PyObject *gate, PyObject *locals)
{
    return holds(gate, locals, {}) ? decided(gate, true) : Py_NewRef(Py_False);
}

PyObject *
weigh(PyObject *gate, PyObject *locals)
{
    return Py_NewRef(holds(gate, locals, {}) ? Py_True : is_refuted(gate, locals) ? Py_False : Py_None);
}

/* The gate is held, since Python code may have its entry let go of it meanwhile. */
template <PyObject *(*function)(PyObject *, PyObject *)>
PyObject *
exposed(PyObject *, PyObject *const *args, Py_ssize_t count)
{
    if (count != 2 || !PyDict_CheckExact(args[1]))
        return PyErr_Format(PyExc_TypeError, "a gate takes the dict of a frame's locals");
    PyObject *gate = Py_NewRef(args[0]), *result = function(gate, args[1]);
    Py_DECREF(gate);
    return result;
}

/* How a torch.Tensor begins. */
struct TensorObject {
    PyObject_HEAD
    c10::TensorImpl *impl;
};

/* match_gradients(TensorBase, pattern, tensors): each `+` has a gradient, and each `-` has none. */
PyObject *
match_gradients(PyObject *, PyObject *args)
{
    PyTypeObject *tensor_type;
    const char *pattern;
    PyObject *tensors;
    if (!PyArg_ParseTuple(args, "O!yO!", &PyType_Type, &tensor_type, &pattern, &PyList_Type, &tensors))
        return nullptr;
    Py_ssize_t count = PyList_GET_SIZE(tensors);
    bool matches = count == static_cast<Py_ssize_t>(strlen(pattern));
    for (Py_ssize_t i = 0; matches && i < count; i++) {
        PyObject *item = PyList_GET_ITEM(tensors, i);
        if (pattern[i] == '?')
            continue;
        if (!PyObject_TypeCheck(item, tensor_type))
            Py_RETURN_FALSE;
        const at::Tensor &grad = reinterpret_cast<TensorObject *>(item)->impl->grad();
        matches = reinterpret_cast<const at::TensorBase &>(grad).defined() == (pattern[i] == '+');
    }
    return PyBool_FromLong(matches);
}

#define METHOD(name) {#name, reinterpret_cast<PyCFunction>(exposed<name>), METH_FASTCALL, nullptr}
PyMethodDef functions[] = {
    METHOD(decide), METHOD(vouch), METHOD(weigh), {"match_gradients", match_gradients, METH_VARARGS, nullptr}, {}};

int
start(PyObject *module)
{
    chosen_key = PyUnicode_InternFromString("guardgen chose");
    unchosen_key = PyUnicode_InternFromString("guardgen chose none");
    return chosen_key && unchosen_key ? 0 : -1;
}

PyModuleDef_Slot slots[] = {{Py_mod_exec, reinterpret_cast<void *>(start)}, {}};
PyModuleDef definition = {PyModuleDef_HEAD_INIT, "guardgen_gate", nullptr, 0, functions, slots};

} // namespace

PyMODINIT_FUNC PyInit_guardgen_gate() { return PyModuleDef_Init(&definition); }
