"""`functools.lru_cache` and `functools.cache`: what they have returned is state like any other."""

import ast
import gc
import inspect
from collections.abc import Iterator
from functools import partial
from typing import Any

from guardgen.guards.plain import is_plain
from guardgen.jit.builder import Trace
from guardgen.jit.policy import ENVIRONMENT, FOREIGN
from guardgen.jit.reading import facts
from guardgen.jit.reading.storage import MEMOISED
from guardgen.jit.registry import register
from guardgen.jit.rules.objects import guard_wrapper

_Call = tuple[tuple[Any, ...], dict[str, Any]]

_MOST_CALLS = 32  # of those with plain results, where it is not known which are made


@register(MEMOISED)
def guard_memoised(trace: Trace) -> None:
    """A guard makes the call as the function would, so it also sees that the cache was cleared."""
    deduction = trace.builder.deduction
    is_followed = trace.builder.origins.is_followed(getattr(trace.value, "__module__", None))
    trace = trace.under(ENVIRONMENT if is_followed else FOREIGN)
    if guard_wrapper(trace):
        deduction.signal(facts.OPEN)
        listener = partial(_guard_results, trace)
        trace.on(facts.CALL, listener)  # before the function can change what it gets
        trace.on(facts.ESCAPED, lambda _: deduction.note((id(trace.value), facts.CALL, None)))
        deduction.on(facts.UNKNOWN, facts.RAN, lambda _: trace.on(facts.CALL, listener))


def _guard_results(trace: Trace, marks: tuple[Any, ...] | None) -> None:
    """Of the calls whose arguments have these marks, or with None of all that it remembers."""
    builder = trace.builder
    calls = list(_remembered(trace.value)) if marks is not None or not trace.policy.foreign else []
    for positional, named in calls:
        if marks in (None, tuple(map(facts.mark, (*positional, *named.values())))):
            value = trace.value(*positional, **named)
            if (
                id(getattr(inspect.unwrap(trace.value), "__code__", None))
                in builder.reading.watched
            ):
                builder.settling.fresh.add(id(value))
            if marks is not None or len(calls) <= _MOST_CALLS or not is_plain(value):
                _result(trace, positional, named, value).guard()


def _result(trace: Trace, positional: tuple[Any, ...], named: dict[str, Any], value: Any) -> Trace:
    constant = partial(trace.builder.constant, hint="argument")
    arguments = [constant(argument) for argument in positional]
    keywords = {name: constant(argument) for name, argument in named.items()}
    tree = ast.Call(
        trace.source.tree,
        [argument.source.tree for argument in arguments],
        [ast.keyword(name, argument.source.tree) for name, argument in keywords.items()],
    )
    shown = [*(each.path for each in arguments), *(f"{n}={a.path}" for n, a in keywords.items())]
    return trace.then(tree, value, f"{trace.path}({', '.join(shown)})")


def _remembered(function: Any) -> Iterator[_Call]:
    """No attribute gives the cache. Its keys are the arguments, a marker, and the keywords."""
    dicts = [each for each in gc.get_referents(function) if type(each) is dict]
    cache = next((each for each in reversed(dicts) if each is not vars(function)), {})
    is_typed = function.cache_parameters()["typed"]
    for key in list(cache):
        parts = key if type(key) is tuple else (key,)
        split = next((n for n, part in enumerate(parts) if part is _marker(function)), None)
        if split is None:
            yield parts[: len(parts) // 2] if is_typed else parts, {}
        else:
            rest = parts[split + 1 :]
            pairs = rest[: 2 * (len(rest) - split) // 3] if is_typed else rest
            yield parts[:split], dict(zip(pairs[::2], pairs[1::2], strict=True))


def _marker(function: Any) -> object:
    return next(each for each in reversed(gc.get_referents(function)) if type(each) is object)
