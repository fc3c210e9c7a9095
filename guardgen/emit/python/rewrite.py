"""Read arrays as Python does best: a whole shape at a time."""

import math
from collections.abc import Iterable

from guardgen.lower.rewrite import Rewriter
from guardgen.plan import ops
from guardgen.plan.graph import Case, Step, Switch
from guardgen.plan.terms import Kind, Op, Term

SHAPE = Op("shape", Kind.OBJECT, raises=True, named=True)  # the library
STRIDES = Op("strides", Kind.OBJECT, raises=True, named=True)  # the library
HAS_DATA = Op("has_data", Kind.BOOL, raises=True, rereads=True)
TENSOR_FLAG = Op("tensor_flag", Kind.BOOL, raises=True)  # how Python reads it
IS_NAN = Op("is_nan", Kind.BOOL)
IS_ZERO = Op("is_zero", Kind.BOOL)  # whether it is the negative one; the float comes twice

_WHOLES = {ops.SIZE: SHAPE, ops.STRIDE: STRIDES}


class PythonRewriter(Rewriter):
    def rule(self, term: Term) -> Term:
        if term.op in _WHOLES:
            return term.with_args([_whole(term)])
        if term.op is ops.RANK:
            return term.with_args([SHAPE(*term.args, data=term.data)])
        if term.op is ops.DENSE:
            unusual = [TENSOR_FLAG(*term.args, data=flag) for flag in ("is_nested", "is_neg()")]
            # The address of a meta tensor is read only to see that it has a storage.
            address = ops.ADDRESS(*term.args, data="torch")
            stored = (
                ops.compare(">=", address, ops.literal(0)) if term.data else HAS_DATA(*term.args)
            )
            return ops.ALL(*map(ops.NOT, unusual), stored)
        if term.op is ops.SAME and type(number := term.args[1].data) is float:
            if math.isnan(number):
                return IS_NAN(term.args[0], term.args[0])
            if number == 0:
                return IS_ZERO(term.args[0], term.args[0], data=math.copysign(1, number) < 0)
        return super().rule(term)

    def merge_steps(self, steps: list[Step]) -> list[Step]:
        """Compare a shape with one tuple where every size is fixed. That settles the rank too."""
        fixed = {
            s.test.args[0]: s.test for s in steps if s.test.op is ops.AMONG and not s.test.data[1:]
        }
        merged: dict[Term, Term] = {}
        for whole, parts in _complete(fixed).items():
            test = ops.AMONG(whole, data=(tuple(fixed[part].data[0] for part in parts),))
            merged |= {fixed[part]: test for part in parts}
            rank = ops.among(ops.RANK(*whole.args, data=whole.data), [len(parts)])
            merged.setdefault(rank, test)
        kept: dict[Term, Step] = {}
        for step in steps:
            test = merged.get(step.test, step.test)
            kept.setdefault(test, step._replace(test=test))
        return super().merge_steps(list(kept.values()) if merged else steps)

    def merge_subjects(self, switch: Switch) -> Switch:
        wholes = _complete(switch.subjects)
        single = [s for s in switch.subjects if not any(s in parts for parts in wholes.values())]

        def merged(key: tuple[object, ...]) -> tuple[object, ...]:
            by_subject = dict(zip(switch.subjects, key, strict=True))
            tuples = [tuple(by_subject[part] for part in parts) for parts in wholes.values()]
            return (*(by_subject[subject] for subject in single), *tuples)

        cases = [Case(tuple(map(merged, case.keys)), case.branch) for case in switch.cases]
        return Switch((*single, *wholes), tuple(cases))


def _whole(part: Term) -> Term:
    return _WHOLES[part.op](*part.args, data=part.data.library)


def _complete(subjects: Iterable[Term]) -> dict[Term, list[Term]]:
    """The shapes and strides that the subjects cover in full, each with its parts in order."""
    found: dict[Term, list[Term]] = {}
    for subject in subjects:
        if subject.op in _WHOLES and subject.data.rank:
            found.setdefault(_whole(subject), []).append(subject)
    return {
        whole: sorted(parts, key=lambda part: part.data.place)
        for whole, parts in found.items()
        if all(part.data.rank == len(parts) for part in parts)
    }
