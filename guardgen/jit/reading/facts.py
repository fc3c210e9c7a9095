"""What code does with an object. A fact is the object's id, one of these kinds, and a detail."""

from typing import Any, Final

from guardgen.members import ABSENT

Fact = tuple[int, str, Any]

UNKNOWN: Final[Any] = object()
"""In place of a value that is not known, such as what a call returns."""

ANY: Final = id(UNKNOWN)
"""What is done with an unknown value may be done with any object that has escaped."""

# Of any object
NAME: Final = "name"  # this attribute is looked up
PROBE: Final = "probe"  # the same, by code that goes on if it is absent
PATTERN: Final = "pattern"  # any attribute that fits may be; `*` stands for any text
ESCAPED: Final = "escaped"  # it goes where it is not tracked, and may come back as an unknown value
WHOLE: Final = "whole"  # native code may read all that it leads to

# Of a container
KEY: Final = "key"  # the item with this key is read
HAS: Final = "has"  # only whether there is one
LENGTH: Final = "length"

# Of a class, a code object, a memoised function and a tensor
LENT: Final = "lent"  # an instance has escaped
CLASS_TEST: Final = "class test"  # `isinstance` asks about an object of this type, if that is known
INHERITED: Final = "inherited"  # `super` looks this name up
GLOBAL: Final = "global"
CELL: Final = "cell"
CELL_CHANGED: Final = "cell changed"
RAN: Final = "ran"  # a watch has a record of it
IMPORT: Final = "import"
CALL: Final = "call"  # with arguments that have these marks
ELEMENTS: Final = "elements"  # they become Python values

# Of the call as a whole, under the id ANY. The detail is an attribute's name or one of the below.
SIGNAL: Final = "signal"

OPEN: Final = "<open>"  # the code does not tell all, so watching it is worth while
LIBRARY: Final = "<library>"  # code that is not read may be given what has escaped
STRANGER: Final = "<stranger>"  # and there is no telling which methods it calls
EXPOSED: Final = "<exposed>"  # native code may read all of what has escaped
CATCHES: Final = "<catches>"  # some code may go on after an attribute was not found
WATCHED: Final = "<watched>"  # the facts from the watch, if there was one, are at hand
UNWATCHED: Final = "<unwatched>"  # the function did not run, or a part of it ran out of sight
COMPILED: Final = "<compiled>"  # and all that follows from those has been guarded

_MARKED_BY_VALUE = frozenset(map(id, (type(None), bool, int, str, bytes)))


def mark(value: Any) -> Any:
    """What tells the value from another, without keeping it alive."""
    if id(type(value)) in _MARKED_BY_VALUE or value is ABSENT:
        return value
    return (value.hex(),) if type(value) is float else (id(value),)
