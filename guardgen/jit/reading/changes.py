"""What a watched run changed. Guards that are taken after it must not rely on those values."""

import enum
from typing import Any

from guardgen.jit.reading.facts import HAS, LENGTH, UNKNOWN, mark
from guardgen.jit.reading.storage import BUILT_IN_CONTAINERS
from guardgen.members import ABSENT

Slot = tuple[int, Any]
"""The id of a dict, a class or an object with slots, and a key or a name."""

_MOST_ITEMS = 10_000  # beyond which only the length of a container is compared


class Change(enum.Enum):
    NONE = enum.auto()
    FILLING = enum.auto()  # of a cache of a library's, which later calls will find as it is now
    BY_THE_CALL = enum.auto()  # so the next call would see something else than this one did
    BY_ANOTHER = enum.auto()  # a tracer that has undone its own doing, or another thread


class Changes:
    def __init__(self) -> None:
        self.overwritten: set[Slot] = set()  # before anything read them
        self._first: dict[Slot, Any] = {}  # marks
        self._writers: dict[Slot, bool] = {}  # whether the user's own code was one
        self._changed: dict[int, bool] = {}  # the same, for all of a container
        self._contents: dict[int, int] = {}
        self._set_once: set[Slot] = set()  # and before anything else was done with them
        self._surveyed: set[int] = set()
        self._read_blindly: set[str] = set()  # attributes of objects that were not known
        self._written_blindly: set[Any] = set()
        self._replaced: list[Any] = []  # alive, so that no new value gets the same mark
        self._written: dict[int, Any] = {}  # alive, so that no new holder gets the same id

    def read(self, holder: Any, key: Any, value: Any) -> None:
        if holder is UNKNOWN:
            self._read_blindly.add(key)
        elif (slot := (id(holder), key)) not in self._first:
            self._first[slot] = mark(value)

    def will_write(self, holder: Any, key: Any, is_users: bool) -> Slot | None:
        """Gives the slot if nothing has looked at it so far."""
        if holder is UNKNOWN:
            self._written_blindly.add(key)
            return None
        slot = (id(holder), key)
        self._written[id(holder)] = holder
        self._writers[slot] = is_users or self._writers.get(slot, False)
        self._changed[id(holder)] = is_users or self._changed.get(id(holder), False)
        self._replaced.append(value := value_in(holder, key))
        if slot in self._first:
            self._set_once.discard(slot)
            return None
        self._first[slot] = mark(value)
        self._set_once.add(slot)
        return None if (id(holder), (HAS, key)) in self._first else slot

    def has_written(self, slot: Slot) -> None:
        """The statement that `will_write` gave this slot for has ended, and nothing read it."""
        if slot[0] not in self._surveyed and slot[1] not in self._read_blindly:
            self.overwritten.add(slot)

    def touch(self, container: Any, is_change: bool, is_users: bool) -> None:
        key = id(container)
        if is_change:
            self._written[key] = container
            self._changed[key] = is_users or self._changed.get(key, False)
        else:
            self._surveyed.add(key)
        if key not in self._contents:
            self._contents[key] = _digest(container)

    def is_initial(self, holder: Any, key: Any) -> bool:
        """Of an object that the run made: whether the slot still has the value it was given."""
        return (id(holder), key) in self._set_once and key not in self._written_blindly

    def has_changed(self, container: Any) -> bool:
        return id(container) in self._changed

    def of_slot(self, holder: Any, key: Any) -> Change:
        slot = (id(holder), key)
        if slot not in self._first:
            return Change.BY_THE_CALL if key in self._written_blindly else Change.NONE
        first = self._first[slot]
        if first == mark(value_in(holder, key)):
            return Change.NONE
        is_summary = type(key) is tuple and key[:1] in ((HAS,), (LENGTH,))
        is_users = self._changed.get(slot[0]) if is_summary else self._writers.get(slot)
        if is_users is None:
            return Change.BY_THE_CALL if key in self._written_blindly else Change.BY_ANOTHER
        was_empty = first is ABSENT or first is None or (is_summary and key[0] == HAS and not first)
        return Change.FILLING if was_empty and not is_users else Change.BY_THE_CALL

    def of_container(self, container: Any) -> Change:
        key = id(container)
        if key not in self._contents or self._contents[key] == _digest(container):
            return Change.NONE
        return Change.BY_THE_CALL if key in self._changed else Change.BY_ANOTHER


def value_in(holder: Any, key: Any) -> Any:
    if type(key) is tuple and key[:1] == (HAS,):
        return key[1] in holder
    if type(key) is tuple and key == (LENGTH,):
        return len(holder)
    if issubclass(type(holder), dict):
        return dict.get(holder, key, ABSENT)
    if type(key) is int:
        return holder[key] if key < len(holder) else ABSENT
    if issubclass(type(holder), type):
        return vars(holder).get(key, ABSENT)
    try:
        return object.__getattribute__(holder, key)
    except AttributeError:
        return ABSENT


def _digest(container: Any) -> int:
    base: Any = next(base for base in BUILT_IN_CONTAINERS if issubclass(type(container), base))
    if base.__len__(container) > _MOST_ITEMS:
        return int(base.__len__(container))
    values = base.values(container) if base is dict else ()
    return hash((*map(mark, [*base.__iter__(container), *values]),))
