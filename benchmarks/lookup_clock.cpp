/* A stopwatch on Dynamo's cache lookups, which torch marks as spans for its profiler. */

#include <Python.h>

#include <ATen/record_function.h>
#include <chrono>
#include <cstring>

namespace {

using Clock = std::chrono::steady_clock;

Clock::time_point began;
Clock::duration spent;
at::CallbackHandle handle;

bool is_lookup(const at::RecordFunction &span) { return !strcmp(span.name(), "TorchDynamo Cache Lookup"); }

PyObject *
start(PyObject *, PyObject *)
{
    auto enter = [](const at::RecordFunction &span) -> std::unique_ptr<at::ObserverContext> {
        if (is_lookup(span))
            began = Clock::now();
        return nullptr;
    };
    auto leave = [](const at::RecordFunction &span, at::ObserverContext *) {
        if (is_lookup(span))
            spent += Clock::now() - began;
    };
    spent = {};
    handle = at::addThreadLocalCallback(at::RecordFunctionCallback(enter, leave));
    Py_RETURN_NONE;
}

/* The seconds in lookups since `start`. */
PyObject *
stop(PyObject *, PyObject *)
{
    at::removeCallback(handle);
    return PyFloat_FromDouble(std::chrono::duration<double>(spent).count());
}

PyMethodDef functions[] = {{"start", start, METH_NOARGS, nullptr}, {"stop", stop, METH_NOARGS, nullptr}, {}};
PyModuleDef definition = {PyModuleDef_HEAD_INIT, "lookup_clock", nullptr, 0, functions};

} // namespace

PyMODINIT_FUNC PyInit_lookup_clock() { return PyModuleDef_Init(&definition); }
