/* A shortcut stands in for one of torch's functions, which it calls whenever it cannot do better.
   The files of this folder are compiled as one, starting with this. */

#include <Python.h>

#include <ATen/PythonTorchFunctionTLS.h>
#include <ATen/record_function.h>
#include <c10/core/GradMode.h>
#include <c10/core/impl/LocalDispatchKeySet.h>
#include <torch/csrc/dynamo/cache_entry.h>
#include <torch/csrc/dynamo/extra_state.h>

namespace {

using Keys = c10::impl::LocalDispatchKeySet;

/* What `prepare` is given, in this order. The first three are frames of conditions.yaml. */
enum {
    MAY_SKIP_GRAPH_WRAPPERS,
    MAY_SKIP_COMPILE_WRAPPER,
    MAY_SKIP_OPTIMIZED_MODULE,
    TENSOR_TYPE,
    EVAL_FRAME_GLOBALS,
    GENERATION_TRACKER,
    SET_EVAL_FRAME,
    SET_GUARD_COMPLETE_HOOK,
    POP_TRANSFORMS,
    FORWARD_NAME,
    FRONT_NAME,
    GENERATION_NAME,
    IN_MODULE_NAME,
    SHARED
};
PyObject *shared[SHARED];

py::object own(PyObject *object) { return py::reinterpret_steal<py::object>(object); }
py::object keep(PyObject *object) { return py::reinterpret_borrow<py::object>(object); }

/* The arguments of a vectorcall. */
struct Call {
    PyObject *const *args;
    size_t count_and_flag;
    PyObject *names;

    Py_ssize_t count() const { return PyVectorcall_NARGS(count_and_flag); }
    PyObject *to(PyObject *function) const
    {
        return PyObject_Vectorcall(function, args, count_and_flag, names);
    }
};

/* Puts a pending exception aside, so that Python can be called on the way out. */
struct Unwinding {
    PyObject *type = nullptr, *value = nullptr, *traceback = nullptr;

    explicit Unwinding(PyObject *result)
    {
        if (!result)
            PyErr_Fetch(&type, &value, &traceback);
    }
    ~Unwinding()
    {
        if (type)
            PyErr_Restore(type, value, traceback);
    }
};

/* Whether a frame of conditions holds. An interrupt is left pending. */
bool
holds(PyObject *frame, PyObject *argument = nullptr)
{
    py::object entry = own(PyObject_Vectorcall(frame, &argument, argument != nullptr, nullptr));
    return entry && !entry.is_none();
}

/* No dispatch mode, transform, tracer or profiler is at work: each includes a key or a callback. */
bool
is_thread_plain(const Keys &keys)
{
    return !(keys.included_.raw_repr() & ~c10::default_included_set.raw_repr())
           && !at::getStepCallbacksUnlessEmpty(at::RecordScope::FUNCTION);
}

struct Shortcut {
    PyObject_HEAD
    vectorcallfunc vectorcall;
    PyObject *parts;    /* a tuple, with torch's function first */
    PyObject *memos[2]; /* what it has kept from earlier calls, or null */
    PyObject *weak_references;

    PyObject *operator[](int part) const { return PyTuple_GET_ITEM(parts, part); }
};
enum { STOCK };

Shortcut &as_shortcut(PyObject *self) { return *reinterpret_cast<Shortcut *>(self); }

/* As with a function, a copy is the same object, and a pickle has only the name. */
PyMethodDef shortcut_methods[] = {
    {"__reduce__", [](PyObject *self, PyObject *) { return PyObject_GetAttrString(self, "__qualname__"); },
     METH_NOARGS, nullptr},
    {}};

/* It binds as a function does, and has the attributes of the one that it stands in for. */
PyTypeObject shortcut_type = {
    .ob_base = PyVarObject_HEAD_INIT(nullptr, 0).tp_name = "guardgen.Shortcut",
    .tp_basicsize = sizeof(Shortcut),
    .tp_dealloc =
        [](PyObject *self) {
            PyObject_GC_UnTrack(self);
            PyObject_ClearWeakRefs(self);
            Py_DECREF(as_shortcut(self).parts);
            for (PyObject *memo : as_shortcut(self).memos)
                Py_XDECREF(memo);
            PyObject_GC_Del(self);
        },
    .tp_vectorcall_offset = offsetof(Shortcut, vectorcall),
    .tp_call = PyVectorcall_Call,
    .tp_getattro =
        [](PyObject *self, PyObject *name) {
            if (!PyUnicode_CompareWithASCIIString(name, "__wrapped__"))
                return Py_NewRef(as_shortcut(self)[STOCK]);
            return _PyType_Lookup(Py_TYPE(self), name)
                       ? PyObject_GenericGetAttr(self, name)
                       : PyObject_GetAttr(as_shortcut(self)[STOCK], name);
        },
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_HAVE_VECTORCALL
                | Py_TPFLAGS_METHOD_DESCRIPTOR,
    .tp_traverse =
        [](PyObject *self, visitproc visit, void *arg) {
            Py_VISIT(as_shortcut(self).parts);
            for (PyObject *memo : as_shortcut(self).memos)
                Py_VISIT(memo);
            return 0;
        },
    .tp_weaklistoffset = offsetof(Shortcut, weak_references),
    .tp_methods = shortcut_methods,
    .tp_descr_get =
        [](PyObject *self, PyObject *owner, PyObject *) {
            return owner && owner != Py_None ? PyMethod_New(self, owner) : Py_NewRef(self);
        },
};

template <PyObject *(*run)(Shortcut &, Call), int size>
PyObject *
new_shortcut(PyObject *, PyObject *parts)
{
    if (PyTuple_GET_SIZE(parts) != size)
        return PyErr_Format(PyExc_TypeError, "this shortcut has %d parts", size);
    Shortcut *self = PyObject_GC_New(Shortcut, &shortcut_type);
    if (!self)
        return nullptr;
    self->vectorcall = [](PyObject *callable, PyObject *const *args, size_t count, PyObject *names) {
        return run(as_shortcut(callable), {args, count, names});
    };
    self->parts = Py_NewRef(parts);
    self->memos[0] = self->memos[1] = self->weak_references = nullptr;
    PyObject_GC_Track(self);
    return reinterpret_cast<PyObject *>(self);
}

} // namespace
