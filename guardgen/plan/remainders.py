"""`n % 16` of an exact int, however large, as an operation that is native and cannot raise."""

from guardgen.plan import ops
from guardgen.plan.facts import Facts
from guardgen.plan.terms import Kind, Op, Term

LOW_BITS = Op("low_bits", Kind.INT)  # as many as a remainder by a power of two can depend on


def native_remainder(term: Term, facts: Facts) -> Term:
    if term.op is not ops.BINARY or term.data != "%":
        return term
    number, divisor = term.args
    is_constant = divisor.op is ops.INTEGER and type(divisor.data) is int
    if is_constant and divisor.data > 0 and divisor.data.bit_count() == 1:
        return (
            ops.binary("%", LOW_BITS(number), divisor) if facts.type_of(number) == "int" else term
        )
    return term
