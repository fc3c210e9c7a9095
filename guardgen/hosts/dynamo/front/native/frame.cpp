/* The frame that a call would have, without making it. */

namespace {

struct Frame {
    enum { SPARE = 2 }; /* slots before the parameters, for a route's own */

    PyObject *function;
    PyCodeObject *code;
    c10::SmallVector<PyObject *, 16> slots;

    explicit Frame(PyObject *function)
        : function(function), code(reinterpret_cast<PyCodeObject *>(PyFunction_GET_CODE(function))),
          slots(SPARE + named() + has(CO_VARARGS) + has(CO_VARKEYWORDS), nullptr)
    {
        Py_INCREF(code);
    }
    Frame(const Frame &) = delete;
    ~Frame()
    {
        for (size_t i = SPARE; i < slots.size(); i++)
            Py_XDECREF(slots[i]);
        Py_DECREF(code);
    }

    bool has(int flag) const { return code->co_flags & flag; }
    int named() const { return code->co_argcount + code->co_kwonlyargcount; }
    PyObject *&parameter(int i) { return slots[SPARE + i]; }

#if PY_VERSION_HEX >= 0x030B0000
    PyObject *name(int i) const { return PyTuple_GET_ITEM(code->co_localsplusnames, i); }
    PyObject *free_name(int i) const { return name(code->co_nlocalsplus - code->co_nfreevars + i); }
#else
    PyObject *name(int i) const { return PyTuple_GET_ITEM(code->co_varnames, i); }
    PyObject *free_name(int i) const { return PyTuple_GET_ITEM(code->co_freevars, i); }
#endif

    /* False if the arguments do not fit, which is for Python to say, or if memory ran out. */
    bool bind(PyObject *self, Call call)
    {
        return bind_positions(self, call) && bind_keywords(call) && bind_defaults();
    }

    bool bind_positions(PyObject *self, Call call)
    {
        Py_ssize_t count = call.count() + (self != nullptr), extra = count - code->co_argcount;
        PyObject *rest = nullptr;
        if (has(CO_VARARGS))
            rest = parameter(named()) = PyTuple_New(std::max<Py_ssize_t>(extra, 0));
        if (!rest && (extra > 0 || has(CO_VARARGS)))
            return false;
        for (Py_ssize_t i = 0; i < count; i++) {
            PyObject *value = Py_NewRef(!self ? call.args[i] : i ? call.args[i - 1] : self);
            if (i < code->co_argcount)
                parameter(i) = value;
            else
                PyTuple_SET_ITEM(rest, i - code->co_argcount, value);
        }
        return true;
    }

    bool bind_keywords(Call call)
    {
        PyObject *rest = nullptr;
        if (has(CO_VARKEYWORDS) && !(rest = slots.back() = PyDict_New()))
            return false;
        for (Py_ssize_t k = 0; call.names && k < PyTuple_GET_SIZE(call.names); k++) {
            PyObject *key = PyTuple_GET_ITEM(call.names, k), *value = call.args[call.count() + k];
            if (!PyUnicode_CheckExact(key))
                return false;
            int i = code->co_posonlyargcount;
            while (i < named() && name(i) != key
                   && (PyUnicode_CHECK_INTERNED(key) || PyUnicode_Compare(name(i), key)))
                i++;
            if (i < named() ? parameter(i) != nullptr : !rest || PyDict_SetItem(rest, key, value))
                return false;
            if (i < named())
                parameter(i) = Py_NewRef(value);
        }
        return true;
    }

    bool bind_defaults()
    {
        PyObject *by_position = PyFunction_GET_DEFAULTS(function);
        PyObject *by_name = PyFunction_GET_KW_DEFAULTS(function);
        Py_ssize_t required = code->co_argcount - (by_position ? PyTuple_GET_SIZE(by_position) : 0);
        for (int i = 0; i < named(); i++) {
            if (parameter(i))
                continue;
            if (i >= code->co_argcount && by_name)
                parameter(i) = Py_XNewRef(PyDict_GetItemWithError(by_name, name(i)));
            else if (i >= required && i < code->co_argcount)
                parameter(i) = Py_NewRef(PyTuple_GET_ITEM(by_position, i - required));
            if (!parameter(i))
                return false;
        }
        return true;
    }

    /* What the guards take: the parameters, and the values of the free variables. */
    py::object locals()
    {
        py::object locals = own(PyDict_New());
        bool is_whole = bool(locals);
        for (size_t i = 0; is_whole && SPARE + i < slots.size(); i++)
            is_whole = !PyDict_SetItem(locals.ptr(), name(i), parameter(i));
        PyObject *cells = PyFunction_GET_CLOSURE(function);
        for (Py_ssize_t i = 0; is_whole && cells && i < PyTuple_GET_SIZE(cells); i++)
            if (PyObject *value = PyCell_GET(PyTuple_GET_ITEM(cells, i)))
                is_whole = !PyDict_SetItem(locals.ptr(), free_name(i), value);
        return is_whole ? locals : py::object();
    }

    /* Run other code in its place, which takes every slot by position. `last` is the function that
       was made for this before, which is likely to do again. */
    PyObject *run(PyObject *other, PyObject *&last, bool may_keep)
    {
        PyObject *globals = PyFunction_GET_GLOBALS(function), *cells = PyFunction_GET_CLOSURE(function);
        py::object like = keep(last);
        if (!last || PyFunction_GET_CODE(last) != other || PyFunction_GET_GLOBALS(last) != globals
            || PyFunction_GET_CLOSURE(last) != cells) {
            like = own(PyFunction_New(other, globals));
            if (!like || (cells && PyFunction_SetClosure(like.ptr(), cells)))
                return nullptr;
            if (may_keep)
                Py_XSETREF(last, Py_NewRef(like.ptr()));
        }
        return PyObject_Vectorcall(like.ptr(), slots.data(), slots.size(), nullptr);
    }
};

} // namespace
