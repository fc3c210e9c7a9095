"""Immutable values."""

import decimal
import enum
import functools
from typing import Any

from guardgen.guards.plain import SCALARS
from guardgen.jit.builder import Trace
from guardgen.jit.reading.texts import fields_in
from guardgen.jit.registry import register
from guardgen.jit.rules.objects import guard_additions, guard_instance
from guardgen.jit.rules.stdlib import guard_member


@register(*SCALARS, range, "decimal.Decimal", "datetime.timedelta")
def guard_scalar(trace: Trace) -> None:
    kind = type(trace.value)
    if issubclass(kind, enum.Enum):
        return guard_member(trace)
    base: Any = next(base for base in reversed(kind.__mro__) if _is_scalar(base))
    if base.__module__ == "decimal":
        guard_decimal_context(trace)
    if kind is not base and kind is not bool:
        if not guard_instance(trace, base):
            return
        if base in SCALARS:  # a subclass may have any `__eq__`
            trace = trace.apply(base.__getnewargs__)
    if not trace.policy.scalars:
        return trace.guard_type()
    trace.guard_equal()
    if kind is str and "{" in trace.value:  # it may be a format
        trace.builder.deduction.mention(fields_in(trace.value))


def guard_decimal_context(trace: Trace) -> None:
    trace.builder.call(_decimal_context).guard_equal()


def _decimal_context() -> tuple[object, ...]:
    """What decides the result of arithmetic on this thread."""
    context = decimal.getcontext()
    return context.prec, context.rounding, context.Emin, context.Emax, context.clamp


def _is_scalar(kind: type) -> bool:
    return kind in (*SCALARS, range) or kind.__module__ in ("decimal", "datetime")


@register(
    *("datetime.date", "datetime.time", "datetime.timezone", "zoneinfo.ZoneInfo"),
    *("pathlib.PurePath", "pathlib._local.PurePath", "numpy.iinfo", "torch.finfo", "torch.iinfo"),
)
def guard_by_repr(trace: Trace) -> None:
    """For values that `==` does not tell apart, as one moment in two time zones."""
    trace.guard_type()
    guard_additions(trace)
    if not trace.policy.scalars:
        return
    kind = type(trace.value)
    base: Any = next(
        (b for b in kind.__mro__ if not trace.builder.origins.is_followed_class(b)), object
    )
    if base is object or kind.__repr__ is base.__repr__:
        trace.guard_repr()
    else:  # a subclass's own may leave things out
        trace.apply(base.__repr__).guard_equal()
    if trace.builder.origins.is_followed_class(type(getattr(trace.value, "tzinfo", None))):
        trace.attr("tzinfo").guard()


@register("operator.attrgetter", "operator.itemgetter", "operator.methodcaller")
def guard_accessor(trace: Trace) -> None:
    trace.guard_type()
    parts = trace.apply(_parts).at(trace.path)
    parts.guard()
    for part in parts.value:
        if type(part) is str:
            trace.builder.deduction.mention(part.split("."))


def _parts(accessor: Any) -> tuple[Any, ...]:
    """What it was made from: its keywords first, in one tuple."""
    maker, arguments = accessor.__reduce__()
    if isinstance(maker, functools.partial):
        return (tuple(maker.keywords.items()), *maker.args, *arguments)
    return ((), *arguments)


@register("re.Pattern")
def guard_pattern(trace: Trace) -> None:
    trace.guard_equal()
