/* `JITFunction.run`: put the arguments in order, ask the generated guards, and launch. */

/* A form's place for a parameter is an index among the call's values, or DEFAULT, or for `*args`
   COLLECTED less the index of its first item. */
enum { DEFAULT = -1, COLLECTED = -2 };

enum { SPARE_COUNT = 4 };

/* After its first few misses, a compiled kernel is shown to the host once in so many. */
enum { LONGEST_PAUSE = 1024 };

static inline const Site *
site_of(PyObject *kernel)
{
    PyObject *site = STORED(kernel, _guardgen);
    return site && Py_IS_TYPE(site, (PyTypeObject *)setup.site_type) ? FIELDS(Site, site) : NULL;
}

static inline bool
has_form(const Call *call, const Form *form)
{
    if (call->count != gg_int_word(form->count) || call->keyword_count != Py_SIZE(form->keywords))
        return false;
    for (Py_ssize_t i = 0; i < call->keyword_count; i++)
        if (!same_name(call->keywords[i], PyTuple_GET_ITEM(form->keywords, i)))
            return false;
    return true;
}

static inline PyObject *
find_form(PyObject *kernel, const Call *call)
{
    const Site *site = site_of(kernel);
    for (Py_ssize_t i = 0; site && i < PyList_GET_SIZE(site->forms); i++)
        if (has_form(call, FIELDS(Form, PyList_GET_ITEM(site->forms, i))))
            return Py_NewRef(PyList_GET_ITEM(site->forms, i));
    return NULL;
}

/* The variant whose generated guards hold, or None. A form never loses a table. */
static inline PyObject *
choose(const Form *form, PyObject *const *bound)
{
    for (Py_ssize_t at = 0; at < PyList_GET_SIZE(form->tables); at++) {
        const Table *table = FIELDS(Table, PyList_GET_ITEM(form->tables, at));
        const int16_t *places = (const int16_t *)PyBytes_AS_STRING(table->places);
        size_t count = PyBytes_GET_SIZE(table->places) / sizeof *places;
        PyObject *slots[count];
        BY_FOURS
        for (size_t i = 0; i < count; i++)
            slots[i] = bound[places[i]];
        OWNED *front = Py_NewRef(PyCell_GET(table->front));
        PyObject *chosen = call_quickly(front, slots, count);
        if (GG_LIKELY(chosen != Py_None))
            return chosen;
        Py_DECREF(chosen);
    }
    Py_RETURN_NONE;
}

/* Count a launch that Triton had to serve. Looking at one is slow, so the host is shown the first,
   the second, the fourth and so on. */
static bool
is_worth_a_look(PyObject *kernel, PyObject *compiled)
{
    const Site *site = site_of(kernel);
    OWNED *address = site ? PyLong_FromVoidPtr(compiled) : NULL;
    PyObject *found = address ? PyDict_GetItem(site->seen, address) : NULL;
    PyErr_Clear();
    if (!found || referent(FIELDS(Seen, found)->compiled) != compiled)
        return true;
    const Seen *seen = FIELDS(Seen, found);
    counters(seen->counts)[CALLS]++, counters(seen->counts)[FALLBACKS]++;
    uint64_t misses = ++*counters(seen->misses);
    return (misses & (misses - 1)) == 0 || misses % LONGEST_PAUSE == 0;
}

/* `stale` is None, or the variant that the arguments chose and that Triton's state rules out. */
GG_APART PyObject *
miss(PyObject *kernel, const Call *call, PyObject *stale)
{
    PyObject *compiled = run_in_python(setup.run_function, kernel, call);
    if (compiled && compiled != Py_None && is_open && is_worth_a_look(kernel, compiled)
        && !tell_host(setup.learn, kernel, compiled, stale, call))
        Py_CLEAR(compiled);
    return compiled;
}

/* What Triton's cache has under the variant's key now: borrowed, or NULL. */
static inline PyObject *
cached(PyObject *kernel, PyObject *device, const Variant *variant)
{
    PyObject *caches = value_in(STORED(kernel, device_caches), device);
    bool is_there = caches && PyTuple_CheckExact(caches) && PyTuple_GET_SIZE(caches);
    return is_there ? value_in(PyTuple_GET_ITEM(caches, 0), variant->key) : NULL;
}

/* 1 if the frame of state.yaml holds, 0 if it does not, and -1 if it fails. */
static inline int
holds(const Variant *variant, int which, PyObject *kernel, PyObject *compiled)
{
    PyObject *frame = PyList_GET_ITEM(variant->frames, which);
    if (frame == Py_None)
        return 0;
    OWNED *entry = call_quickly(frame, (PyObject *[]){kernel, compiled}, 2);
    return entry ? entry != Py_None : -1;
}

/* Launch through Triton's own launcher, by a function of stock.py. This releases `values`. */
GG_APART PyObject *
launch_by(PyObject *launch, PyObject *compiled, PyObject *grid, PyObject *stream, PyObject *values)
{
    OWNED *function = Py_NewRef(launch), *taken = values;
    PyObject *args[] = {compiled, grid, stream, taken};
    return taken ? PyObject_Vectorcall(function, args, 4, NULL) : NULL;
}

static inline PyObject *
launch(PyObject *kernel, PyObject *compiled, const Variant *variant, int is_unwatched,
       PyObject *parameters, PyObject *const *bound, PyObject *given_grid, PyObject *stream)
{
    Py_ssize_t count = PyTuple_GET_SIZE(parameters);
    OWNED *grid = Py_NewRef(given_grid);
    if (Py_TYPE(grid)->tp_call) {
        OWNED *arguments = new_dict(((PyTupleObject *)parameters)->ob_item, bound, count);
        Py_SETREF(grid, arguments ? call_quickly(given_grid, &arguments, 1) : NULL);
        if (!grid)
            return NULL;
        /* The grid function may have changed an argument, or added a hook. */
        if (!has_values(arguments, bound, count))
            return launch_by(setup.launch, compiled, grid, stream, PyDict_Values(arguments));
        if (is_unwatched && (is_unwatched = holds(variant, IS_UNWATCHED, kernel, compiled)) < 0)
            return NULL;
    }
    PyObject *through_triton = setup.launch;
    if (is_unwatched && variant->plan == Py_None) {
        through_triton = setup.launch_unwatched;
    } else if (is_unwatched) {
        const Plan *plan = (const Plan *)PyBytes_AS_STRING(variant->plan);
        Outcome outcome = launch_directly(plan, grid, stream, bound, count);
        if (GG_LIKELY(outcome != DECLINED))
            return outcome == LAUNCHED ? Py_NewRef(compiled) : NULL;
        through_triton = setup.launch;
    }
    return launch_by(through_triton, compiled, grid, stream, gg_new_tuple(bound, count));
}

static inline PyObject *
current_device(PyObject *driver)
{
    OWNED *get = ATTRIBUTE(driver, get_current_device);
    return get ? call_quickly(get == setup.slow_device ? setup.fast_device : get, NULL, 0) : NULL;
}

static inline PyObject *
current_stream(PyObject *driver, PyObject *device)
{
    OWNED *get = ATTRIBUTE(driver, get_current_stream);
    return get ? call_quickly(get, &device, 1) : NULL;
}

static PyObject *
run_function(PyObject *kernel, const Call *call)
{
    if (GG_UNLIKELY(PyList_GET_SIZE(setup.tuning)))
        return run_in_python(setup.run_function, kernel, call);
    OWNED *driver = ATTRIBUTE(setup.driver, _active);
    if (!driver)
        return NULL;
    OWNED *form_tuple = find_form(kernel, call);
    if (GG_UNLIKELY(!form_tuple || driver == Py_None))
        return miss(kernel, call, Py_None);
    OWNED *device = current_device(driver), *collected = NULL;
    if (!device)
        return NULL;

    /* The guards take the parameters, then the launch options, then the device and the spares. */
    const Form *form = FIELDS(Form, form_tuple);
    const int16_t *places = (const int16_t *)PyBytes_AS_STRING(form->places);
    Py_ssize_t count = PyTuple_GET_SIZE(form->defaults);
    PyObject *bound[count + 1 + SPARE_COUNT];
    PyObject *const *values = call->values;
    BY_FOURS
    for (Py_ssize_t i = 0; i < count; i++) {
        if (GG_LIKELY(places[i] >= 0)) {
            bound[i] = values[places[i]];
        } else if (places[i] == DEFAULT) {
            bound[i] = PyTuple_GET_ITEM(form->defaults, i);
        } else {
            Py_ssize_t first = COLLECTED - places[i];
            if (!(bound[i] = collected = gg_new_tuple(values + first, call->count - first)))
                return NULL;
        }
    }
    bound[count] = device;
    memcpy(bound + count + 1, FIELDS(void, setup.spares), SPARE_COUNT * sizeof *bound);
    OWNED *chosen = choose(form, bound);
    if (GG_UNLIKELY(!chosen || chosen == Py_None))
        return chosen ? miss(kernel, call, Py_None) : NULL;

    const Variant *variant = FIELDS(Variant, chosen);
    OWNED *compiled = Py_NewRef(referent(variant->compiled));
    if (GG_UNLIKELY(cached(kernel, device, variant) != compiled))
        return miss(kernel, call, chosen);
    int is_unwatched = holds(variant, IS_UNWATCHED, kernel, compiled);
    int is_current = is_unwatched ? is_unwatched : holds(variant, IS_CURRENT, kernel, compiled);
    if (GG_UNLIKELY(is_current <= 0))
        return is_current == 0 ? miss(kernel, call, chosen) : NULL;
    if (GG_UNLIKELY(setup.audit != Py_None)
        && !tell_host(setup.audit, kernel, compiled, chosen, call))
        return NULL;
    counters(variant->counts)[CALLS]++;
    OWNED *stream = current_stream(driver, device);
    return stream ? launch(kernel, compiled, variant, is_unwatched, form->parameters, bound,
                           call->grid, stream)
                  : NULL;
}
