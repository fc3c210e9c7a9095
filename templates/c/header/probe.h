/* Learning from misses.

   Each call of a subtree has a *suspicion*, which a failure raises and each pass lowers. So has a
   large frame. What is under suspicion is first *probed*: it runs without the subtrees that are
   not, and gives up rather than run Python. A step that fails there would fail in any order, so a
   probe that misses has the answer. Any other is ignored. Suspicions only choose what to try, and
   so no race between threads can make one wrong. */

enum { GG_SUSPECT = 6 }; /* passes, before a failure is forgotten */

typedef enum { GG_SMALL, GG_LARGE } gg_size; /* a small subtree is as quick to run as to probe */

#define S(site) ((uint8_t *)((PyByteArrayObject *)K(suspicions))->ob_start + S_##site)

GG_INLINE bool
gg_is_tried(gg_context *cx, const uint8_t *suspicion)
{
    return GG_LIKELY(!cx->is_probing) || *suspicion;
}

/* Ends the probe, and gives the outcome of the function if the probe has found it. */
GG_INLINE int
gg_probed(gg_context *cx, int outcome)
{
    bool is_answer = outcome == GG_ERROR || (outcome == GG_MISS && !cx->has_given_up);
    cx->is_probing = cx->has_given_up = false;
    return is_answer ? outcome : GG_ONWARD;
}

GG_INLINE void
gg_judge(uint8_t *suspicion, bool has_failed)
{
    uint8_t now = *suspicion;
    if (GG_KNOWN_LAYOUT && GG_UNLIKELY(has_failed || now)) /* elsewhere most reads would give up */
        *suspicion = has_failed ? GG_SUSPECT : now - 1;
}

GG_APART int
gg_probe_subtree(gg_context *cx, gg_check check, PyObject *subject)
{
    cx->is_probing = true;
    return gg_probed(cx, check(cx, subject));
}

/* A subtree that a probe may leave out. `run` is gg_subtree or gg_witnessed. */
GG_INLINE int
gg_suspected(gg_context *cx, uint8_t *suspicion, gg_size size,
             int (*run)(gg_context *, gg_check, PyObject *), gg_check check, PyObject *subject)
{
    bool is_due = size == GG_LARGE && GG_UNLIKELY(*suspicion) && !GG_IS_WARY(cx);
    int outcome = is_due ? gg_probe_subtree(cx, check, subject) : GG_ONWARD;
    int holds = outcome == GG_ONWARD ? run(cx, check, subject) : -(outcome == GG_ERROR);
    gg_judge(suspicion, !holds && !cx->has_given_up);
    return holds;
}

GG_INLINE int
gg_suspected_frame(gg_context *cx, uint8_t *suspicion,
                   int (*check)(gg_context *, PyObject *const *), PyObject *const *args)
{
    int outcome = GG_ONWARD;
    if (*suspicion) {
        cx->is_probing = true;
        outcome = gg_probed(cx, check(cx, args));
    }
    if (outcome == GG_ONWARD)
        outcome = check(cx, args);
    gg_judge(suspicion, outcome == GG_MISS);
    return outcome;
}
