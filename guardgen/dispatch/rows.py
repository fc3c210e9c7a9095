"""The native tier: each entry is a row of its pattern's extension. See guardgen_rows.h."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any

from guardgen.dispatch.entry import Entry
from guardgen.pattern import Pattern
from guardgen.spec.checks import Use
from guardgen.spec.expression import NOT_LITERAL

if TYPE_CHECKING:
    from guardgen.inprocess.patterns import PatternExtension

_Row = tuple[Any, ...]


class Rows:
    """Its owner lets one thread at a time use it."""

    def __init__(self) -> None:
        self._extensions: dict[Pattern, PatternExtension] = {}
        self._blocks: dict[tuple[Any, ...], dict[Entry, _Row]] = {}  # by what their rows share
        self._homes: dict[Entry, tuple[Any, ...]] = {}

    def __bool__(self) -> bool:
        return bool(self._homes)

    def extension_of(self, entry: Entry) -> PatternExtension | None:
        return self._extensions.get(entry.parts[0]) if self._extensions else None

    def order(self, entry: Entry) -> PatternExtension:
        """Take up the extension for the entry's pattern, which may have yet to be loaded."""
        from guardgen.inprocess.patterns import PatternExtension  # slow to import

        extension = self._extensions[entry.parts[0]] = PatternExtension.of(entry.parts[0])
        extension.announce()
        return extension

    def bind(self, entry: Entry) -> bool:
        """Give the entry a native `check`, if the extension of its pattern is loaded."""
        extension = self.extension_of(entry)
        if extension and extension.module and entry.words is None:
            (entry.check,), entry.words = extension.frames(entry.parts[1], entry.operands)
        return entry.words is not None

    def add(self, entry: Entry) -> bool:
        """Make the entry a row, if it can be bound. A finalizer may remove it at any point."""
        if not self.bind(entry):
            return False
        module = self._extensions[entry.parts[0]].module
        home = (module, *_shared(entry, module))
        row = (entry.check, entry.target, entry.words, entry.counter)
        self._blocks.setdefault(home, {})[entry] = row
        self._homes[entry], entry.is_native = home, True
        if entry.target is None:
            self.remove(entry)
        return entry.target is not None

    def remove(self, entry: Entry) -> None:
        if home := self._homes.pop(entry, None):
            block = self._blocks[home]
            del block[entry]
            if not block:
                self._blocks.pop(home, None)

    def front(self, on_miss: Callable[..., Any] | None, calls: bool) -> Callable[..., Any] | None:
        """A callable for the rows as they are now. Without any, it is `on_miss`."""
        blocks, module = [], None
        for (module, *_), block in self._blocks.copy().items():
            rows, most = (*block.values(),), module.BLOCK_ROWS
            blocks += [(module.RUNNER, rows[at : at + most]) for at in range(0, len(rows), most)]
        return module.Front((*blocks,), on_miss, calls) if module else on_miss


def _shared(entry: Entry, module: Any) -> list[Hashable]:
    """What the rows of a block have in common: all their constants but the keys.

    An address stands for an object that the row keeps alive, or that it is removed with.
    """
    filling, operands = entry.parts[1], entry.operands
    shared: list[Hashable] = [parameter.name for parameter in entry.guards.parameters]
    shared += [id(operands.names.get(name)) for name in filling.names]
    for number in module.NOT_ONLY_KEYS:
        if number < len(filling.holes):
            shared.append(filling.holes[number])
            continue
        operand = filling.operands[number - len(filling.holes)]
        if operand.expression.literal is not NOT_LITERAL:
            shared.append(operand.expression.text)
        else:
            value = operands[operand]
            shared.append(id(value() if operand.use is Use.HELD else value))
    return shared
