/* The shortcut for a compiled graph. The first call is left to torch's wrappers, which then check
   custom operators and save what autotuning found. */

namespace {

/* The parts are the fields of graphs.Path. */
enum { INNERMOST = STOCK + 1, TAKES_LIST, NEEDS_NO_GRAD, IS_RECORDED, LAYOUTS, GRAPH_PARTS };
enum { HAS_RUN };

/* Null for anything but a tensor. */
const c10::TensorImpl *
impl_of(PyObject *value)
{
    struct Tensor {
        PyObject_HEAD
        c10::TensorImpl *impl;
    };
    auto *type = reinterpret_cast<PyTypeObject *>(shared[TENSOR_TYPE]);
    bool is_tensor = Py_TYPE(value)->tp_base == type || PyObject_TypeCheck(value, type);
    return is_tensor ? reinterpret_cast<Tensor *>(value)->impl : nullptr;
}

/* What Inductor's code asserted: for each input its position, rank, sizes and strides. */
bool
have_layouts(PyObject *inputs, PyObject *layouts)
{
    const auto *next = reinterpret_cast<const int64_t *>(PyBytes_AS_STRING(layouts));
    for (const int64_t *end = next + PyBytes_GET_SIZE(layouts) / sizeof *next; next < end;) {
        int64_t position = *next++, rank = *next++;
        const c10::TensorImpl *tensor =
            position < PyList_GET_SIZE(inputs) ? impl_of(PyList_GET_ITEM(inputs, position)) : nullptr;
        if (!tensor || tensor->sizes_strides_policy_
            || static_cast<int64_t>(tensor->sizes_and_strides_.size()) != rank)
            return false;
        const int64_t *sizes = tensor->sizes_and_strides_.sizes_data();
        const int64_t *strides = tensor->sizes_and_strides_.strides_data();
        for (int64_t axis = 0; axis < rank; axis++)
            if (sizes[axis] != next[axis] || (sizes[axis] > 1 && strides[axis] != next[rank + axis]))
                return false;
        next += 2 * rank;
    }
    return true;
}

/* `autograd.Function.apply` unwraps a tensor that has escaped from a transform such as `grad`. */
bool
has_escaped(PyObject *input)
{
    const c10::TensorImpl *tensor = impl_of(input);
    return tensor && tensor->key_set_.has(c10::DispatchKey::FuncTorchGradWrapper);
}

bool
is_fit(Shortcut &graph, PyObject *inputs)
{
    PyObject **first = PySequence_Fast_ITEMS(inputs), **last = first + PyList_GET_SIZE(inputs);
    bool would_hide_switch = graph[NEEDS_NO_GRAD] == Py_True && c10::GradMode::is_enabled()
                             && at::impl::torch_function_mode_enabled();
    return graph.memos[HAS_RUN] && !would_hide_switch && have_layouts(inputs, graph[LAYOUTS])
           && (graph[IS_RECORDED] != Py_True || std::none_of(first, last, has_escaped));
}

Call
spread(PyObject *inputs)
{
    return {PySequence_Fast_ITEMS(inputs), static_cast<size_t>(PyList_GET_SIZE(inputs)), nullptr};
}

PyObject *
run_wrappers(Shortcut &graph, Call call)
{
    PyObject *outputs = call.to(graph[STOCK]);
    if (outputs && !graph.memos[HAS_RUN])
        graph.memos[HAS_RUN] = Py_NewRef(Py_True);
    return outputs;
}

/* The innermost code may empty the list. */
PyObject *
run_innermost(Shortcut &graph, PyObject *inputs)
{
    if (graph[TAKES_LIST] != Py_True)
        return spread(inputs).to(graph[INNERMOST]);
    if (graph[NEEDS_NO_GRAD] != Py_True)
        return PyObject_CallOneArg(graph[INNERMOST], inputs);
    bool had_grad = c10::GradMode::is_enabled();
    if (had_grad)
        c10::GradMode::set_enabled(false);
    PyObject *outputs = PyObject_CallOneArg(graph[INNERMOST], inputs);
    if (had_grad)
        c10::GradMode::set_enabled(true);
    bool is_single = outputs && !PyTuple_Check(outputs) && !PyList_Check(outputs);
    return is_single ? Py_BuildValue("[N]", outputs) : outputs;
}

/* As Dynamo's own bytecode calls it: with each input as an argument, and Dynamo perhaps on. */
PyObject *
call_graph(Shortcut &graph, Call call)
{
    if (call.names || !is_thread_plain(c10::impl::tls_local_dispatch_key_set())
        || !holds(shared[MAY_SKIP_GRAPH_WRAPPERS]))
        return PyErr_Occurred() ? nullptr : run_wrappers(graph, call);
    py::object inputs = own(PyList_New(call.count()));
    if (!inputs)
        return nullptr;
    for (Py_ssize_t i = 0; i < call.count(); i++)
        PyList_SET_ITEM(inputs.ptr(), i, Py_NewRef(call.args[i]));
    if (!is_fit(graph, inputs.ptr()))
        return run_wrappers(graph, call);

    py::object callback = own(PyObject_CallOneArg(shared[SET_EVAL_FRAME], Py_None));
    PyObject *outputs = callback ? run_innermost(graph, inputs.ptr()) : nullptr;
    if (callback && !callback.is_none()) {
        Unwinding unwinding(outputs);
        own(PyObject_CallOneArg(shared[SET_EVAL_FRAME], callback.ptr()));
    }
    return outputs;
}

/* As a route calls it: with a new list, Dynamo off, and the conditions already checked. */
PyObject *
enter_graph(PyObject *self, PyObject *inputs)
{
    Shortcut &graph = as_shortcut(self);
    if (!PyList_CheckExact(inputs))
        return PyErr_Format(PyExc_TypeError, "a graph takes a list of inputs");
    return is_fit(graph, inputs) ? run_innermost(graph, inputs) : run_wrappers(graph, spread(inputs));
}

PyObject *
entrance(PyObject *, PyObject *graph)
{
    static PyMethodDef definition = {"enter_graph", enter_graph, METH_O, nullptr};
    if (!Py_IS_TYPE(graph, &shortcut_type))
        return PyErr_Format(PyExc_TypeError, "expected the shortcut for a graph");
    return PyCFunction_New(&definition, graph);
}

} // namespace
