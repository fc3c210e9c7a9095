"""Test constants one at a time, and read a tensor's traits in one call."""

from guardgen.emit.c.patterns import IS_WORD
from guardgen.lower.rewrite import Rewriter
from guardgen.plan import ops
from guardgen.plan.graph import Case, Switch
from guardgen.plan.terms import Kind, Op, Term
from guardgen.spec.holes import Hole

TENSOR = Op("tensor", Kind.TENSOR, named=True)  # the library
TRACKED = Op("tracked", Kind.INT)  # a torch tensor's traits, and the tensor. Unknown is -1.

_MOST_TEXTS_IN_TURN, _MOST_NUMBERS_IN_TURN = 4, 32
_SHARED_TRAITS = (ops.DTYPE, ops.DEVICE, ops.DEVICE_INDEX)
_TRAITS: dict[str | None, tuple[Op, ...]] = {
    "torch": (*_SHARED_TRAITS, ops.DENSE, ops.CONJUGATED, ops.CONTIGUOUS),
    "paddle": (*_SHARED_TRAITS, ops.STRIDED, ops.ALLOCATED, ops.REQUIRES_GRAD),
}


def is_text(subject: Term) -> bool:
    """Whether a subject is compared as an object, because it does not fit a machine word."""
    subject = subject.args[0] if subject.op is ops.BOUND else subject
    return subject.op is ops.EXACT and subject.data in ("str", "bytes")


class CRewriter(Rewriter):
    def rule(self, term: Term) -> Term:
        if term.op is ops.BOUND:  # which has served the planner
            return term.args[0]
        if term.op is ops.AMONG and type(term.data[0]) is Hole and not is_text(term.args[0]):
            is_many = term.args[0].op is ops.EXACT and len(term.data) > _MOST_NUMBERS_IN_TURN
            if not is_many:
                return ops.any_of(IS_WORD(*term.args, data=hole) for hole in term.data)
        if term.op in (ops.PLAIN, ops.REPORTED):  # C reads what is stored in any case
            return term.args[0]
        if term.op in _TRAITS.get(library := ops.library_of(term), ()):
            return term.with_args([TENSOR(*term.args, data=library)])
        if library == "torch" and term.op in (ops.REQUIRES_GRAD, ops.DTYPE_OBJECT):
            both = TENSOR(*term.args, data=library), *term.args
            return TRACKED(*both) if term.op is ops.REQUIRES_GRAD else term.with_args(both)
        if term.op is ops.AGREE and library != "numpy" and term.data.field in ("dtype", "device"):
            return term.with_args(TENSOR(array, data=library) for array in term.args)
        if term.op is ops.AMONG and term.args[0].op is TRACKED:
            return ops.any_of(ops.AMONG(*term.args, data=(str(b).lower(),)) for b in term.data)
        if term.op is ops.AMONG and (subject := term.args[0]).kind is not Kind.BOOL:
            most = _MOST_TEXTS_IN_TURN if is_text(subject) else _MOST_NUMBERS_IN_TURN
            if subject.op is ops.EXACT and len(term.data) > most:
                return ops.IN_SET(*subject.args, ops.boxed(frozenset(term.data)))
            return ops.any_of(ops.AMONG(subject, data=(constant,)) for constant in term.data)
        return super().rule(term)

    def merge_subjects(self, switch: Switch) -> Switch:
        """A table keeps its text columns last."""
        order = sorted(range(len(switch.subjects)), key=lambda at: is_text(switch.subjects[at]))
        cases = [
            Case(tuple(tuple(key[at] for at in order) for key in case.keys), case.branch)
            for case in switch.cases
        ]
        return Switch(tuple(switch.subjects[at] for at in order), tuple(cases))
