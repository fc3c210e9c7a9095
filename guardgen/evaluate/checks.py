"""The meaning of each check."""

import ast
from dataclasses import dataclass, replace
from typing import Any

from guardgen.evaluate.arrays import check_array
from guardgen.evaluate.claims import Claim, Failure, ReadError, miss_of
from guardgen.evaluate.operands import Operands
from guardgen.evaluate.scope import Scope, Subject, continued
from guardgen.evaluate.sizes import match_size
from guardgen.runtime.access import is_iterator, named_items
from guardgen.runtime.equality import equal, has_keys
from guardgen.runtime.identity import is_dead
from guardgen.spec import checks
from guardgen.spec.arrays import ArrayCheck, admits_subclasses
from guardgen.spec.expression import to_text


@dataclass(frozen=True)
class Checker:
    """Runs checks in the order written, and raises Failure at the first that does not hold."""

    operands: Operands

    def run(self, scope: Scope, subject: Subject, group: tuple[checks.Check, ...]) -> None:
        if checks.is_optional(group):
            if subject.value is None:
                return
            scope = scope.below()
        with scope.worded(checks.message_of(group)):
            for check in group:
                if not isinstance(check, checks.Optional | checks.Message):
                    self.run_one(scope, subject, check, group)

    def run_one(
        self, scope: Scope, subject: Subject, check: checks.Check, group: tuple[checks.Check, ...]
    ) -> None:
        with Claim(subject.source, check) as claim:
            if isinstance(check, ArrayCheck):
                check_array(scope, subject, check, admits_subclasses(group))
            else:
                self._check(scope, subject, claim)

    def _check(self, scope: Scope, subject: Subject, claim: Claim) -> None:
        value, check = subject.value, claim.check
        operands = [self.operands[operand] for operand in check.operands()]
        match check:
            case checks.Access(path, nested):
                source = continued(subject.source, path.tree)
                with scope.worded(checks.message_of(nested)), Claim(source, check):
                    reached = scope.follow(subject, path.tree)
                self.run(scope, reached, nested)
            case checks.Type():
                claim.require(_is_held(type(value), operands[0]), type(value))
            case checks.IsInstance():
                claim.require(isinstance(value, operands[0]), type(value))
            case checks.Is():
                claim.require(_is_held(value, operands[0]), value)
            case checks.IsNot():
                claim.require(not _is_held(value, operands[0]), value)
            case checks.Equals() | checks.In():
                claim.require(any(equal(value, frozen) for frozen in operands), value)
            case checks.Len(size):
                match_size(scope, claim, "len({})", size, len(value))
            case checks.Keys():
                claim.require(has_keys(value, operands[0]), value)
            case checks.HasAttr(names):
                for name in names:
                    scope.attribute(subject, name)
            case checks.NoAttr(names):
                for name in names:
                    claim.require(not _has_attribute(scope, subject, name), name)
            case checks.Contains(items) | checks.Lacks(items):
                claim.require(not is_iterator(value), value)
                for written, wanted in zip(items, operands, strict=True):
                    one = replace(claim, check=replace(check, items=(written,)))
                    one.require((wanted in value) is isinstance(check, checks.Contains), value)
            case checks.Truthy(expected):
                claim.require(bool(value) is expected, value)
            case checks.Repr(text):
                shown = repr(value)
                claim.require(shown == text, shown)
            case checks.Each(body):
                shared = scope.below()  # the first item binds symbols for the others
                for name, item in named_items(to_text(subject.source), value):
                    self.run(shared.for_item(), Subject(ast.Name(name, ast.Load()), item), body)
            case checks.AnyOf(options):
                misses = []
                for option in options:
                    if (miss := miss_of(self.run, scope, subject, option)) is None:
                        return
                    if miss.error:
                        raise Failure(miss)
                    misses.append(miss)
                claim.require(False, misses)
            case _:
                raise AssertionError(f"{type(check).__name__} has no meaning")


def _is_held(value: Any, held: Any) -> bool:
    return held() is value and not is_dead(held)


def _has_attribute(scope: Scope, subject: Subject, name: str) -> bool:
    try:
        scope.attribute(subject, name)
    except ReadError as error:
        if issubclass(error.raised.kind, AttributeError):
            return False
        raise
    return True
