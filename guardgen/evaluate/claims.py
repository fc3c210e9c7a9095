"""What evaluation claims about a source, and the record of a claim that failed."""

from __future__ import annotations

import ast
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from guardgen.spec.arrays import Array
from guardgen.spec.checks import Check, Each, HasAttr, Size

IS_STRICT = ContextVar("is_strict", default=False)
"""Whether the exceptions that end claims are to be kept, so that they can be raised again."""


class Readable(Check):
    """The source can be read."""


@dataclass(frozen=True)
class Differs(Check):
    """The value is not the same object as this other source's."""

    other: ast.expr


class Holds(Check):
    """The condition is truthy."""


@dataclass(frozen=True)
class HasSize(Check):
    """One measure of the value is this size."""

    measure: str  # such as "{}.shape[0]", with braces for the source
    size: Size
    wanted: Any


@dataclass(frozen=True)
class Raised:
    """An exception without its traceback, which would keep the arguments alive."""

    kind: type[Exception]
    args: tuple[Any, ...]
    read: ast.expr | None = None  # the attribute, subscript or call that raised it
    error: Exception | None = None  # in a strict evaluation

    @classmethod
    def of(cls, error: Exception, read: ast.expr | None = None) -> Raised:
        if type(error) is ReadError:
            return error.raised
        return cls(type(error), error.args, read, error if IS_STRICT.get() else None)


class ReadError(Exception):
    """A read failed, just now or earlier in the call."""

    def __init__(self, raised: Raised) -> None:
        self.raised = raised


@dataclass(frozen=True)
class Miss:
    """A claim that did not hold, and what was found instead."""

    claim: Claim
    actual: Any
    message: str | None = None  # the spec's own, filled in

    @property
    def error(self) -> Exception | None:
        """In a strict evaluation, the exception to pass on. Some checks ask just what one says."""
        error = self.actual.error if type(self.actual) is Raised else None
        is_answer = any(
            isinstance(self.claim.check, check) and isinstance(error, kind)
            for check, kind in ((HasAttr | Array, AttributeError), (Each, TypeError))
        )
        return None if is_answer else error


class Failure(Exception):
    """Carries a miss up to the entry, or the option of `any_of`, that it ends."""

    def __init__(self, miss: Miss) -> None:
        self.miss = miss


@dataclass(frozen=True)
class Claim:
    """That a check holds for a source. Within `with claim:`, any Exception fails it."""

    source: ast.expr
    check: Check

    def require(self, holds: object, actual: Any) -> None:
        if not holds:
            raise Failure(Miss(self, actual))

    def __enter__(self) -> Claim:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, Exception) and not isinstance(error, Failure):
            raise Failure(Miss(self, Raised.of(error)))


def miss_of(run: Callable[..., None], *args: Any) -> Miss | None:
    """The first claim that fails in `run(*args)`, if any does."""
    try:
        run(*args)
    except Failure as failure:
        return failure.miss
    return None
