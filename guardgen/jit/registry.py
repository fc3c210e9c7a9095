"""Which rule deduces the guards for a value of each type."""

from collections.abc import Callable
from typing import Any, TypeVar

Rule = Callable[[Any], object]  # of the value's trace
R = TypeVar("R", bound=Rule)

_by_type: dict[int, tuple[type, Rule]] = {}  # by id, since a metaclass may define `__hash__`
_by_name: dict[str, Rule] = {}


def register(*kinds: type | str) -> Callable[[R], R]:
    """Make the decorated function deduce the guards for these types and their subclasses.

    It is given the value's `Trace`, and must guard all that compiled code could depend on, the
    type included. A name such as `"torch.Tensor"` is a type's `__module__` and `__qualname__`,
    and imports nothing. The rule of the nearest base class is used, and the latest one for it.
    """
    for kind in kinds:
        if not isinstance(kind, type | str):
            raise TypeError(f"register takes types or their qualified names, not {kind!r}")

    def decorate(rule: R) -> R:
        for kind in kinds:
            if isinstance(kind, str):
                _by_name[kind] = rule
            else:
                _by_name.pop(_name_of(kind), None)
                _by_type[id(kind)] = (kind, rule)
        return rule

    return decorate


def rule_for(kind: type) -> Rule:
    for base in kind.__mro__:
        if rule := _by_name.get(_name_of(base)):
            return rule
        if known := _by_type.get(id(base)):
            return known[1]
    raise AssertionError("the rule for `object` is missing")


def _name_of(kind: type) -> str:
    return f"{getattr(kind, '__module__', '')}.{kind.__qualname__}"
