/* One launcher for all of Triton's kernels. What differs between them is data and generated guards.

   This file has the ways in from Python: `kernel[grid]`, its call, and `kernel.run`. */

#include "guardgen.h"
#if __has_include("guardgen_torch.h")
#include "guardgen_torch.h"
#else
#define gg_torch_import() true
#endif
#include <structmember.h>

#include "shared.h"
#include "dicts.h"
#include "call.h"
#include "nvidia.h"
#include "function.h"
#include "layers.h"

/* ---- kernel[grid] ---- */

typedef struct {
    PyObject_HEAD
    vectorcallfunc vectorcall;
    PyObject *kernel, *grid, *weak_references;
} Launcher;

static PyTypeObject launcher_type;
static Launcher *spare; /* nearly every one is called once and dropped */

static inline Call
call_of(PyObject *grid, PyObject *const *args, Py_ssize_t count, PyObject *keywords)
{
    return (Call){grid, args, keywords ? ((PyTupleObject *)keywords)->ob_item : NULL, count,
                  keywords ? PyTuple_GET_SIZE(keywords) : 0};
}

static PyObject *
launcher_call(PyObject *self, PyObject *const *args, size_t count, PyObject *keywords)
{
    Launcher *launcher = (Launcher *)self;
    Call call = call_of(launcher->grid, args, PyVectorcall_NARGS(count), keywords);
    bool is_usual = size_of(&call) < MOST_ARGUMENTS;
    for (Py_ssize_t i = 0; i < call.keyword_count; i++)
        is_usual &= can_be_added(call.keywords[i]);
    if (GG_LIKELY(is_usual))
        return run_untraced(run, launcher->kernel, &call);
    OWNED *in_python = PyObject_GetAttr(self, names.__call__);
    return in_python ? PyObject_Vectorcall(in_python, args, count, keywords) : NULL;
}

static PyObject *
subscript(PyObject *kernel, PyObject *grid)
{
    Launcher *launcher = spare ? (Launcher *)PyObject_Init((PyObject *)spare, &launcher_type)
                               : PyObject_GC_New(Launcher, &launcher_type);
    if (!launcher)
        return NULL;
    if (launcher == spare)
        spare = NULL;
    launcher->vectorcall = launcher_call;
    launcher->kernel = Py_NewRef(kernel);
    launcher->grid = Py_NewRef(grid);
    launcher->weak_references = NULL;
    PyObject_GC_Track(launcher);
    return (PyObject *)launcher;
}

static int
launcher_traverse(Launcher *launcher, visitproc visit, void *arg)
{
    Py_VISIT(launcher->kernel);
    Py_VISIT(launcher->grid);
    return 0;
}

static void
launcher_free(Launcher *launcher)
{
    PyObject_GC_UnTrack(launcher);
    if (launcher->weak_references)
        PyObject_ClearWeakRefs((PyObject *)launcher);
    Py_DECREF(launcher->kernel);
    Py_DECREF(launcher->grid);
    if (spare)
        PyObject_GC_Del(launcher);
    else
        spare = launcher;
}

static PyTypeObject launcher_type = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "guardgen.hosts.triton.Launcher",
    .tp_doc = "A kernel and its grid. Calling it launches the kernel.",
    .tp_basicsize = sizeof(Launcher),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_HAVE_VECTORCALL,
    .tp_vectorcall_offset = offsetof(Launcher, vectorcall),
    .tp_weaklistoffset = offsetof(Launcher, weak_references),
    .tp_call = PyVectorcall_Call,
    .tp_traverse = (traverseproc)launcher_traverse,
    .tp_dealloc = (destructor)launcher_free,
    .tp_members = (PyMemberDef[]){{"kernel", T_OBJECT_EX, offsetof(Launcher, kernel), READONLY},
                                  {"grid", T_OBJECT_EX, offsetof(Launcher, grid), READONLY},
                                  {NULL}},
};

/* ---- kernel.run ---- */

/* It binds as a function does, and has a `__dict__` for the name and signature of Triton's. */
typedef struct {
    PyObject_HEAD
    vectorcallfunc vectorcall;
    Run ours;
    PyObject *const *theirs, *dict;
} Method;

/* Take `grid` and `warmup=False` out of the keywords. Any other call is for Triton's `run`. */
static PyObject *
method_call(PyObject *self, PyObject *const *args, size_t flagged, PyObject *keywords)
{
    Method *method = (Method *)self;
    Call given = call_of(NULL, args + 1, PyVectorcall_NARGS(flagged) - 1, keywords);
    Py_ssize_t count = given.count;
    Py_ssize_t grid = place_of(names.grid, given.keywords, given.keyword_count);
    Py_ssize_t warmup = place_of(names.warmup, given.keywords, given.keyword_count);
    if (!is_open || count < 0 || grid < 0 || warmup < 0 || given.values[count + warmup] != Py_False
        || size_of(&given) >= MOST_ARGUMENTS)
        return PyObject_Vectorcall(*method->theirs, args, flagged, keywords);
    PyObject *values[size_of(&given)], *others[given.keyword_count];
    Call call = {given.values[count + grid], values, others, count, 0};
    memcpy(values, given.values, count * sizeof *values);
    for (Py_ssize_t i = 0; i < given.keyword_count; i++) {
        if (i != grid && i != warmup) {
            values[size_of(&call)] = given.values[count + i];
            others[call.keyword_count++] = given.keywords[i];
        }
    }
    return run_untraced(method->ours, args[0], &call);
}

static PyObject *
method_bind(PyObject *self, PyObject *kernel, PyObject *owner GG_UNUSED)
{
    return kernel && kernel != Py_None ? PyMethod_New(self, kernel) : Py_NewRef(self);
}

static PyTypeObject method_type = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "guardgen.hosts.triton.Method",
    .tp_basicsize = sizeof(Method),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_METHOD_DESCRIPTOR,
    .tp_vectorcall_offset = offsetof(Method, vectorcall),
    .tp_dictoffset = offsetof(Method, dict),
    .tp_call = PyVectorcall_Call,
    .tp_descr_get = method_bind,
    .tp_getset = (PyGetSetDef[]){{"__dict__", PyObject_GenericGetDict}, {NULL}},
};

static Method function_method = {PyObject_HEAD_INIT(&method_type) method_call, run_function,
                                 &setup.run_function};
static Method autotuner_method = {PyObject_HEAD_INIT(&method_type) method_call, run_autotuner,
                                  &setup.run_autotuner};

/* ---- The module ---- */

/* Python calls a launcher natively. Dynamo reads the class's `__call__`, and can trace that. */
static PyObject *
open_launcher(PyObject *module GG_UNUSED, PyObject *args)
{
    PyObject *fields, *in_python;
    if (!PyArg_ParseTuple(args, "O!O", &PyTuple_Type, &fields, &in_python))
        return NULL;
    if (PyTuple_GET_SIZE(fields) * sizeof fields != sizeof setup)
        return PyErr_Format(PyExc_TypeError, "expected a Setup");
    if (PyDict_SetItem(launcher_type.tp_dict, names.__call__, in_python) < 0)
        return NULL;
    PyType_Modified(&launcher_type);
    setup = *FIELDS(Setup, fields);
    Py_XSETREF(setup_tuple, Py_NewRef(fields));
    is_open = true;
    Py_RETURN_NONE;
}

static PyObject *
close_launcher(PyObject *module GG_UNUSED, PyObject *nothing GG_UNUSED)
{
    is_open = false;
    Py_RETURN_NONE;
}

/* A slot wrapper, like a tuple's. A class that is given it has `subscript` itself in its slot. */
static PyObject *
new_getitem(void)
{
    OWNED *tuples = PyObject_GetAttrString((PyObject *)&PyTuple_Type, "__getitem__");
    if (!tuples || !Py_IS_TYPE(tuples, &PyWrapperDescr_Type))
        return PyErr_Format(PyExc_ImportError, "tuple.__getitem__ is no slot wrapper");
    return PyDescr_NewWrapper(&PyBaseObject_Type, ((PyWrapperDescrObject *)tuples)->d_base,
                              (void *)subscript);
}

static int
start(PyObject *module)
{
    OWNED *native_subscript = new_getitem();
    interpreter = PyInterpreterState_Get();
    native_run_function = (PyObject *)&function_method;
    native_run_autotuner = (PyObject *)&autotuner_method;
#define INTERN(name) &&(names.name || (names.name = PyUnicode_InternFromString(#name)))
    bool is_ready = native_subscript && gg_import() && gg_torch_import() EACH_NAME(INTERN)
                    && PyType_Ready(&launcher_type) == 0 && PyType_Ready(&method_type) == 0
                    && PyModule_AddObjectRef(module, "run_function", native_run_function) == 0
                    && PyModule_AddObjectRef(module, "run_autotuner", native_run_autotuner) == 0
                    && PyModule_AddObjectRef(module, "subscript", native_subscript) == 0;
    return is_ready ? 0 : -1;
}

PyMODINIT_FUNC
PyInit_triton_launcher(void)
{
    static PyMethodDef functions[] = {
        {"open", open_launcher, METH_VARARGS, "Take a Setup, and a launcher's call in Python."},
        {"close", close_launcher, METH_NOARGS, "Leave every launch to Triton."},
        {NULL},
    };
    static PyModuleDef_Slot slots[] = {{Py_mod_exec, (void *)start}, {0, NULL}};
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "triton_launcher",
                                     .m_methods = functions, .m_slots = slots};
    return PyModuleDef_Init(&definition);
}
