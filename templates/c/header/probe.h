/* Learning from misses.

   In a large guard, each call of a subtree and each run of other steps is a *site*, and so is the
   frame. A site has a *suspicion*, which a failure raises and passes lower. A large subtree or
   frame that is under suspicion is first *probed*: it runs without the sites that are not, and
   gives up rather than run Python. A step that fails there would fail in any order, so a probe that
   misses has the answer. Any other is ignored. Suspicions only choose what to try, and so no race
   between threads can make an answer wrong. */

enum { GG_SUSPECT = 8 }; /* about how many passes it takes to forget a failure */

typedef enum { GG_SMALL, GG_LARGE } gg_size; /* a small subtree is as quick to run as to probe */

#define S(site) ((uint8_t *)((PyByteArrayObject *)K(suspicions))->ob_start + S_##site)

/* Whether to run a site's steps. If they then fail, they are to blame. */
GG_INLINE bool
gg_is_tried(gg_context *cx, uint8_t *suspicion)
{
    if (GG_UNLIKELY(cx->is_probing)) {
        uint8_t now = *suspicion;
        if (!now)
            return false;
        *suspicion = now - 1;
    }
    cx->latest = suspicion;
    return true;
}

GG_INLINE void
gg_blame(gg_context *cx, uint8_t *suspicion)
{
    if (!GG_KNOWN_LAYOUT || cx->has_given_up) /* with another layout, most reads would give up */
        return;
    *suspicion = GG_SUSPECT;
    if (cx->latest)
        *cx->latest = GG_SUSPECT;
}

/* The outcome of a function if its probe has found it, and otherwise GG_ONWARD. */
GG_INLINE int
gg_end_probe(gg_context *cx, uint8_t *suspicion, int outcome)
{
    bool is_answer = outcome == GG_ERROR || (outcome == GG_MISS && !cx->has_given_up);
    uint8_t now = *suspicion;
    cx->is_probing = cx->has_given_up = false;
    *suspicion = now - (now > 0);
    return is_answer ? outcome : GG_ONWARD;
}

GG_APART int
gg_probe_subtree(gg_context *cx, uint8_t *suspicion, gg_check check, PyObject *subject)
{
    cx->is_probing = true;
    return gg_end_probe(cx, suspicion, check(cx, subject));
}

/* The call of a subtree at a site. `run` is gg_subtree or gg_witnessed. */
GG_INLINE int
gg_suspected(gg_context *cx, uint8_t *suspicion, gg_size size,
             int (*run)(gg_context *, gg_check, PyObject *), gg_check check, PyObject *subject)
{
    bool is_due = size == GG_LARGE && GG_UNLIKELY(*suspicion) && !GG_IS_WARY(cx);
    int outcome = is_due ? gg_probe_subtree(cx, suspicion, check, subject) : GG_ONWARD;
    int holds = outcome == GG_ONWARD ? run(cx, check, subject) : -(outcome == GG_ERROR);
    if (GG_UNLIKELY(!holds))
        gg_blame(cx, suspicion);
    else
        cx->latest = NULL;
    return holds;
}

GG_INLINE int
gg_suspected_frame(gg_context *cx, uint8_t *suspicion,
                   int (*check)(gg_context *, PyObject *const *), PyObject *const *args)
{
    int outcome = GG_ONWARD;
    if (*suspicion) {
        cx->is_probing = true;
        outcome = gg_end_probe(cx, suspicion, check(cx, args));
    }
    if (outcome == GG_ONWARD)
        outcome = check(cx, args);
    if (outcome == GG_MISS)
        gg_blame(cx, suspicion);
    return outcome;
}
