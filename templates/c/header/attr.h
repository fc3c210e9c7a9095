/* Attributes that can be read without running Python.

   As above, a read gives NULL for what is absent and GG_UNSURE for what it cannot do. */

#if GG_KNOWN_LAYOUT

#include <structmember.h>

#if PY_VERSION_HEX >= 0x030F0000
PyAPI_DATA(PyTypeObject) PyLazyImport_Type; /* only an internal header declares it */
#endif

typedef enum {
    GG_BY_PYTHON,
    GG_BY_INSTANCE, /* the instance's own attribute, or else the class's */
    GG_BY_TYPE,     /* the owner is a class: its attribute, or a base's */
    GG_BY_METHOD,   /* the owner is a bound method: its function's attribute */
    GG_BY_FIELD,
    GG_BY_FIELD_OR_NONE,
    GG_BY_FIELD_IF_DICT, /* otherwise the getter has yet to make one */
    GG_THE_CLASS,
    GG_THE_DICT,
    GG_THE_TYPE_DICT,
    GG_THE_TYPE_NAME,
} gg_way;

/* How instances of one version of a type answer for one name. The objects are the type's. */
typedef struct {
    unsigned int version;
    uint16_t place; /* a field's offset, or where the name was among the instance's own */
    uint8_t way;
    bool has_fallback : 1, has_plain_dict : 1;
    PyObject *name, *member;
    PyObject *fallback; /* `__getattr__` */
} gg_route;

enum { GG_ROUTES = 4096 };
static gg_route gg_routes[GG_ROUTES];

/* Whether a member of the type is the usual `__dict__`. */
GG_COLD bool
gg_gives_dict(PyTypeObject *type, PyObject *member)
{
    if (!member || !Py_IS_TYPE(member, &PyGetSetDescr_Type)
        || !PyType_IsSubtype(type, PyDescr_TYPE(member)))
        return false;
    getter get = ((PyGetSetDescrObject *)member)->d_getset->get;
    return (get == gg_dict_getter || get == PyObject_GenericGetDict)
           && !PyType_FastSubclass(type, Py_TPFLAGS_TYPE_SUBCLASS);
}

/* The getters that only return a field. */
GG_COLD void
gg_route_getter(gg_route *route, PyTypeObject *type, PyGetSetDescrObject *descriptor)
{
    const struct {
        PyTypeObject *type;
        const char *name;
        gg_way way;
        size_t offset;
    } known[] = {
        {&PyBaseObject_Type, "__class__", GG_THE_CLASS, 0},
        {&PyType_Type, "__dict__", GG_THE_TYPE_DICT, 0},
        {&PyType_Type, "__name__", GG_THE_TYPE_NAME, 0},
        {&PyType_Type, "__mro__", GG_BY_FIELD, offsetof(PyTypeObject, tp_mro)},
        {&PyCell_Type, "cell_contents", GG_BY_FIELD, offsetof(PyCellObject, ob_ref)},
        {&PyFunction_Type, "__code__", GG_BY_FIELD, offsetof(PyFunctionObject, func_code)},
        {&PyFunction_Type, "__name__", GG_BY_FIELD, offsetof(PyFunctionObject, func_name)},
        {&PyFunction_Type, "__defaults__", GG_BY_FIELD_OR_NONE,
         offsetof(PyFunctionObject, func_defaults)},
        {&PyFunction_Type, "__kwdefaults__", GG_BY_FIELD_OR_NONE,
         offsetof(PyFunctionObject, func_kwdefaults)},
        {&PyFunction_Type, "__annotations__", GG_BY_FIELD_IF_DICT,
         offsetof(PyFunctionObject, func_annotations)},
    };
    if (gg_gives_dict(type, (PyObject *)descriptor))
        route->way = GG_THE_DICT;
    for (size_t i = 0; i < sizeof known / sizeof *known; i++) {
        if (PyDescr_TYPE(descriptor) == known[i].type
            && !strcmp(descriptor->d_getset->name, known[i].name)) {
            route->way = known[i].way;
            route->place = known[i].offset;
        }
    }
}

GG_COLD void
gg_plan_route(gg_route *route, PyTypeObject *type)
{
    PyObject *member = route->member = _PyType_Lookup(type, route->name);
    PyObject *getattribute = _PyType_Lookup(type, gg_names[GG_GETATTRIBUTE]);
    if (!getattribute || !Py_IS_TYPE(getattribute, &PyWrapperDescr_Type)
        || !PyType_IsSubtype(type, PyDescr_TYPE(getattribute)))
        return;
    getattrofunc get = (getattrofunc)((PyWrapperDescrObject *)getattribute)->d_wrapped;
    route->fallback = _PyType_Lookup(type, gg_names[GG_GETATTR]);
    route->has_fallback = route->fallback || get != PyObject_GenericGetAttr;
    route->has_plain_dict = gg_gives_dict(type, _PyType_Lookup(type, gg_names[GG_DICT]));
    if (type->tp_getattro != get && !route->fallback)
        return;
    if (get == PyObject_GenericGetAttr || get == PyModule_Type.tp_getattro)
        route->way = GG_BY_INSTANCE;
    else if (get == PyType_Type.tp_getattro || get == PyMethod_Type.tp_getattro)
        route->way = type == &PyMethod_Type ? (member ? GG_BY_PYTHON : GG_BY_METHOD)
                     : !member || Py_IS_TYPE(member, &PyWrapperDescr_Type)
                         ? GG_BY_TYPE /* the class's own comes first */
                         : GG_BY_PYTHON;
    else
        return;
    if (get != PyObject_GenericGetAttr)
        route->fallback = NULL; /* something else comes before it */
    bool is_builtin =
        member
        && (Py_IS_TYPE(member, &PyMemberDescr_Type) || Py_IS_TYPE(member, &PyGetSetDescr_Type));
    if (!is_builtin || !PyType_IsSubtype(type, PyDescr_TYPE(member)))
        return;
    if (Py_IS_TYPE(member, &PyGetSetDescr_Type)) {
        gg_route_getter(route, type, (PyGetSetDescrObject *)member);
        return;
    }
    PyMemberDef *slot = ((PyMemberDescrObject *)member)->d_member;
    if ((slot->type == T_OBJECT || slot->type == T_OBJECT_EX)
        && slot->offset == (uint16_t)slot->offset) {
        route->way = slot->type == T_OBJECT ? GG_BY_FIELD_OR_NONE : GG_BY_FIELD;
        route->place = slot->offset;
    }
}

/* A route has one of two neighbouring places. A new one takes the first and moves its holder on. */
GG_INLINE gg_route *
gg_route_places(unsigned int version, PyObject *name)
{
    return gg_routes
           + ((version * UINT32_C(0x9E3779B1) >> 16 ^ (uintptr_t)name >> 3) & (GG_ROUTES - 2));
}

GG_COLD gg_route *
gg_new_route(PyTypeObject *type, PyObject *name)
{
    static gg_route by_python;
    gg_route route = {.version = gg_type_version(type), .name = name};
    if (!route.version)
        return &by_python;
    gg_plan_route(&route, type);
    gg_route *places = gg_route_places(route.version, name);
    Py_XDECREF(places[1].name);
    Py_INCREF(name);
    places[1] = places[0];
    places[0] = route;
    return places;
}

/* Valid until the next call. */
GG_INLINE gg_route *
gg_route_of(PyTypeObject *type, PyObject *name)
{
    gg_route *places = gg_route_places(type->tp_version_tag, name);
    if (GG_LIKELY(places[0].version == type->tp_version_tag && places[0].name == name))
        return places;
    if (places[1].version == type->tp_version_tag && places[1].name == name)
        return places + 1;
    return gg_new_route(type, name);
}

GG_INLINE PyObject *
gg_owned(PyObject *found)
{
    return found == GG_UNSURE ? found : Py_XNewRef(found);
}

GG_INLINE PyObject *gg_module_child(gg_context *cx, PyObject *owner, PyObject *name,
                                    PyObject *fallback);
static PyObject *gg_rare_attr(gg_context *cx, PyObject *owner, PyObject *name, gg_route route);

/* A new reference. */
GG_INLINE PyObject *
gg_native_attr(gg_context *cx, PyObject *owner, PyObject *name)
{
    gg_route *route = gg_route_of(Py_TYPE(owner), name);
    if (GG_UNLIKELY(route->way != GG_BY_INSTANCE))
        return gg_rare_attr(cx, owner, name, *route);
    /* A member's own class can come to define `__get__` or `__set__`, so that is never cached. */
    PyObject *member = gg_noted(cx, route->member, true);
    descrgetfunc bind = member ? Py_TYPE(member)->tp_descr_get : NULL;
    if (bind && Py_TYPE(member)->tp_descr_set)
        return GG_UNSURE;
    PyObject *own = gg_own_attr(cx, owner, name, &route->place);
#if PY_VERSION_HEX >= 0x030F0000
    if (own && own != GG_UNSURE && Py_IS_TYPE(own, &PyLazyImport_Type))
        return GG_UNSURE; /* a module resolves it */
#endif
    if (GG_LIKELY(own != NULL))
        return gg_owned(own);
    if (member && !bind)
        return Py_NewRef(member);
    if (member)
        return PyFunction_Check(member) ? gg_transient(cx, member, owner) : GG_UNSURE;
    if (route->fallback && route->has_plain_dict)
        return gg_module_child(cx, owner, name, route->fallback);
    return route->has_fallback ? GG_UNSURE : NULL;
}

/* The one copy of the above that can take notes. */
GG_APART PyObject *
gg_any_attr(gg_context *cx, PyObject *owner, PyObject *name)
{
    return gg_native_attr(cx, owner, name);
}

GG_INLINE PyObject *
gg_attr_of_type(gg_context *cx, PyTypeObject *owner, PyObject *name)
{
    if (GG_WITNESSES && cx)
        gg_note_type(cx, owner);
    PyObject *member = gg_noted(cx, _PyType_Lookup(owner, name), true);
    if (!member)
        return GG_UNSURE;
    return !Py_TYPE(member)->tp_descr_get || PyFunction_Check(member) ? Py_NewRef(member)
                                                                      : GG_UNSURE;
}

GG_APART PyObject *
gg_rare_attr(gg_context *cx, PyObject *owner, PyObject *name, gg_route route)
{
    PyObject *found, **values;
    switch (route.way) {
    case GG_BY_TYPE:
        return gg_attr_of_type(cx, (PyTypeObject *)owner, name);
    case GG_BY_METHOD:
        found = gg_field(cx, &((PyMethodObject *)owner)->im_func);
        return PyFunction_Check(found) ? gg_any_attr(cx, found, name) : GG_UNSURE;
    case GG_BY_FIELD:
    case GG_BY_FIELD_OR_NONE:
        found = gg_field(cx, (PyObject **)((char *)owner + route.place));
        return found ? Py_NewRef(found) : route.way == GG_BY_FIELD ? GG_UNSURE : Py_NewRef(Py_None);
    case GG_BY_FIELD_IF_DICT:
        found = gg_field(cx, (PyObject **)((char *)owner + route.place));
        return found && PyDict_CheckExact(found) ? Py_NewRef(found) : GG_UNSURE;
    case GG_THE_CLASS:
        return Py_NewRef(gg_noted(cx, (PyObject *)Py_TYPE(owner), true));
    case GG_THE_DICT:
        found = gg_instance_dict(cx, owner, &values);
        return found && found != GG_UNSURE ? Py_NewRef(gg_noted(cx, found, false)) : GG_UNSURE;
    case GG_THE_TYPE_NAME:
        if (!PyType_HasFeature((PyTypeObject *)owner, Py_TPFLAGS_HEAPTYPE))
            return GG_UNSURE;
        return Py_NewRef(gg_field(cx, &((PyHeapTypeObject *)owner)->ht_name));
    case GG_THE_TYPE_DICT:
        found = gg_field(cx, &((PyTypeObject *)owner)->tp_dict);
#if PY_VERSION_HEX >= 0x030C0000
        if (!found) { /* a builtin type's dict is the interpreter's, which keeps it alive */
            found = gg_noted(cx, PyType_GetDict((PyTypeObject *)owner), true);
            Py_XDECREF(found);
        }
#endif
        return found ? gg_transient(cx, found, NULL) : GG_UNSURE;
    default:
        return GG_UNSURE;
    }
}

#endif
