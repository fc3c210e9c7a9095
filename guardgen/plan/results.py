"""The step of `returns`, which is the last of its entry."""

from guardgen.plan import ops
from guardgen.plan.terms import Kind, Op, Term

RESULT = Op("result", Kind.BOOL, raises=True, runs_python=True)  # whether the parts make a tuple


def result(value: Term) -> Term:
    """A tuple is kept in parts, so that C can look it up without building it."""
    is_tuple = value.op is ops.DISPLAY and value.data == "tuple"
    return RESULT(*(value.args if is_tuple else [value]), data=is_tuple)


def value_of(test: Term) -> Term:
    return ops.DISPLAY(*test.args, data="tuple") if test.data else test.args[0]
