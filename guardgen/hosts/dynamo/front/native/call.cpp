/* The shortcuts for a whole call: `compile_wrapper`, and `OptimizedModule.__call__` around it. */

namespace {

enum { TARGET = STOCK + 1, MAY_SKIP_MODULE, BACKEND, REGION, AUDIT, FRONT_PARTS };
enum { EQUAL_BACKEND, LAST_FUNCTION };
enum { HOLDS, READ_INPUTS, ENTER_GRAPH, CODE }; /* the fields of routes.Route */

/* With this hook the ranks vote on each lookup. It can be read only by replacing it. */
bool
has_guard_collectives()
{
    py::object hook = own(PyObject_CallOneArg(shared[SET_GUARD_COMPLETE_HOOK], Py_None));
    if (hook && !hook.is_none())
        own(PyObject_CallOneArg(shared[SET_GUARD_COMPLETE_HOOK], hook.ptr()));
    return !hook.is_none();
}

/* Layers that are compiled one by one have equal back ends. */
bool
shares_backend(Shortcut &front, py::object backend)
{
    if (backend.ptr() == front[BACKEND] || backend.ptr() == front.memos[EQUAL_BACKEND])
        return true;
    if (PyObject_RichCompareBool(backend.ptr(), front[BACKEND], Py_EQ) != 1)
        return false;
    Py_XSETREF(front.memos[EQUAL_BACKEND], backend.release().ptr());
    return true;
}

struct Hit {
    py::object route, rewritten, locals;
    size_t index = 0;

    PyObject *operator[](int field) const { return PyTuple_GET_ITEM(route.ptr(), field); }
};

/* The first entry that holds, unless one before it has no route. */
bool
look_up(Shortcut &front, const Cache &cache, Frame &frame, PyObject *self, Call call, Hit &hit)
{
    for (; CacheEntry *entry = cache.at(hit.index); hit.index++) {
        py::object backend = entry->backend;
        hit.route = keep(in_slot<PyObject>(entry->code.ptr(), route_slot));
        hit.rewritten = entry->code;
        if (!shares_backend(front, std::move(backend))) {
            if (PyErr_Occurred())
                return false;
            continue;
        }
        if (!hit.route || !(hit.locals || (frame.bind(self, call) && (hit.locals = frame.locals()))))
            return false;
        py::object answer = own(PyObject_CallOneArg(hit[HOLDS], hit.locals.ptr()));
        if (answer.ptr() != Py_False)
            return answer && cache.has_at(hit.index, hit.rewritten.ptr());
    }
    return false;
}

/* CUDA graphs reuse their memory from one generation to the next. */
bool
begin_generation()
{
    PyObject *tracker = shared[GENERATION_TRACKER], *name = shared[GENERATION_NAME];
    py::object last = own(PyObject_GetAttr(tracker, name));
    py::object next = own(last ? PyLong_FromLongLong(PyLong_AsLongLong(last.ptr()) + 1) : nullptr);
    return next && !PyObject_SetAttr(tracker, name, next.ptr());
}

/* A graph that raises may leave the thread inside a transform, or with other keys. */
void
restore_thread(const Keys &before, PyObject *result)
{
    Keys now = c10::impl::tls_local_dispatch_key_set();
    if (now.included_ == before.included_ && now.excluded_ == before.excluded_)
        return;
    if (now.included_.has(c10::DispatchKey::FuncTorchDynamicLayerFrontMode)) {
        Unwinding unwinding(result);
        own(PyObject_CallFunction(shared[POP_TRANSFORMS], "i", 0));
    }
    c10::impl::_force_tls_local_dispatch_key_set(before);
}

/* audit(graph, inputs, stock, *args, **kwargs) raises if torch's own path leads elsewhere. */
bool
passes_audit(Shortcut &front, const Hit &hit, PyObject *inputs, Call call)
{
    c10::SmallVector<PyObject *, 16> all = {hit[ENTER_GRAPH], inputs, front[STOCK]};
    all.append(call.args, call.args + call.count() + (call.names ? PyTuple_GET_SIZE(call.names) : 0));
    return bool(own(PyObject_Vectorcall(front[AUDIT], all.data(), 3 + call.count(), call.names)));
}

PyObject *
leave_to_torch(Shortcut &shortcut, Call call)
{
    return PyErr_Occurred() ? nullptr : call.to(shortcut[STOCK]);
}

/* The function or method whose frame Dynamo would get, or null. */
py::object
callee_of(Shortcut &front)
{
    if (front[MAY_SKIP_MODULE] == Py_None)
        return keep(front[TARGET]);
    if (!holds(front[MAY_SKIP_MODULE], front[TARGET]))
        return {};
    return own(PyObject_GetAttr(front[TARGET], shared[FORWARD_NAME]));
}

PyObject *
call_front(Shortcut &front, Call call)
{
    Keys keys = c10::impl::tls_local_dispatch_key_set();
    if (!is_thread_plain(keys) || !holds(shared[MAY_SKIP_COMPILE_WRAPPER]) || has_guard_collectives())
        return leave_to_torch(front, call);
    py::object callee = callee_of(front);
    bool is_method = callee && PyMethod_Check(callee.ptr());
    PyObject *function = is_method ? PyMethod_GET_FUNCTION(callee.ptr()) : callee.ptr();
    if (!function || !PyFunction_Check(function))
        return leave_to_torch(front, call);

    Frame frame(function);
    Cache cache = {reinterpret_cast<PyObject *>(frame.code), PyLong_AsLongLong(front[REGION])};
    Hit hit;
    if (!look_up(front, cache, frame, is_method ? PyMethod_GET_SELF(callee.ptr()) : nullptr, call, hit))
        return leave_to_torch(front, call);
    if (hit.index && ordering == UNKNOWN) {
        PyObject *result = call.to(front[STOCK]);
        if (result)
            ordering = cache.has_at(0, hit.rewritten.ptr()) ? MOVES : STAYS;
        return result;
    }
    if (hit.index && ordering == MOVES)
        cache.move_to_front(hit.index);

    py::object inputs = py::none();
    if (hit[READ_INPUTS] != Py_None) {
        PyObject *scopes[] = {hit.locals.ptr(), PyFunction_GET_GLOBALS(function)};
        inputs = own(PyObject_Vectorcall(hit[READ_INPUTS], scopes, 2, nullptr));
        if (!inputs || inputs.is_none())
            return leave_to_torch(front, call);
        if (front[AUDIT] != Py_None && !passes_audit(front, hit, inputs.ptr(), call))
            return nullptr;
    }
    if (!begin_generation())
        return nullptr;
    frame.slots[0] = hit[ENTER_GRAPH];
    frame.slots[1] = inputs.ptr();
    /* A module's `forward` can be replaced, and then its cells must not be kept alive. */
    bool may_keep = front[MAY_SKIP_MODULE] == Py_None || !PyFunction_GET_CLOSURE(function);
    PyObject *result = frame.run(hit[CODE], front.memos[LAST_FUNCTION], may_keep);
    restore_thread(keys, result);
    return result;
}

/* A `compile_wrapper` that has a front does nothing but call it. See calls.py. */
py::object
without_stub(py::object forward)
{
    PyObject *function = forward.ptr(); /* or a decorator's, which may have copied the defaults */
    bool is_torchs =
        PyFunction_Check(function) && PyFunction_GET_GLOBALS(function) == shared[EVAL_FRAME_GLOBALS];
    PyObject *defaults = is_torchs ? PyFunction_GET_KW_DEFAULTS(function) : nullptr;
    PyObject *front = defaults ? PyDict_GetItem(defaults, shared[FRONT_NAME]) : nullptr;
    return front ? keep(front) : forward;
}

PyObject *
call_module(Shortcut &shortcut, Call call)
{
    if (!call.count() || !is_thread_plain(c10::impl::tls_local_dispatch_key_set())
        || !holds(shared[MAY_SKIP_OPTIMIZED_MODULE], call.args[0]))
        return leave_to_torch(shortcut, call);
    py::object forward = own(PyObject_GetAttr(call.args[0], shared[FORWARD_NAME]));
    PyObject *globals = shared[EVAL_FRAME_GLOBALS], *flag = shared[IN_MODULE_NAME];
    py::object before = keep(PyDict_GetItem(globals, flag));
    if (!forward || PyDict_SetItem(globals, flag, Py_True))
        return nullptr;
    Call rest = {call.args + 1, static_cast<size_t>(call.count() - 1), call.names};
    PyObject *result = rest.to(without_stub(std::move(forward)).ptr());
    Unwinding unwinding(result);
    PyDict_SetItem(globals, flag, before.ptr());
    return result;
}

/* prepare(sample_code, *shared) */
PyObject *
prepare(PyObject *, PyObject *args)
{
    if (PyTuple_GET_SIZE(args) != 1 + SHARED || !find_slots(PyTuple_GET_ITEM(args, 0)))
        return PyErr_Format(PyExc_RuntimeError, "Dynamo's cache was not found");
    for (int i = 0; i < SHARED; i++)
        shared[i] = Py_NewRef(PyTuple_GET_ITEM(args, 1 + i)); /* a call may still use the last */
    Py_RETURN_NONE;
}

PyMethodDef functions[] = {
    {"prepare", prepare, METH_VARARGS, nullptr},
    {"graph", new_shortcut<call_graph, GRAPH_PARTS>, METH_VARARGS, nullptr},
    {"front", new_shortcut<call_front, FRONT_PARTS>, METH_VARARGS, nullptr},
    {"module_call", new_shortcut<call_module, 1>, METH_VARARGS, nullptr},
    {"entrance", entrance, METH_O, nullptr},
    {"set_route", set_route, METH_VARARGS, nullptr},
    {"forget_ordering", forget_ordering, METH_NOARGS, nullptr},
    {}};
PyModuleDef definition = {PyModuleDef_HEAD_INIT, "guardgen_front", nullptr, 0, functions};

} // namespace

PyMODINIT_FUNC
PyInit_guardgen_front()
{
    return PyType_Ready(&shortcut_type) ? nullptr : PyModuleDef_Init(&definition);
}
