"""The names that a code object may look up, found without running it."""

import dis
import fnmatch
import re
import weakref
from collections.abc import Iterable, Iterator
from types import CodeType
from typing import NamedTuple

from guardgen.jit.trace import Trace

COMPUTED = "__dict__"
"""Mentioned by code that can look up an attribute by a string."""

_GLOBAL_READS = ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS")
_ATTRIBUTE_READS = ("LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR", "IMPORT_FROM")
_PROBES = frozenset(["getattr", "hasattr", "vars", "globals", "dir"])
_EVALUATORS = frozenset(["eval", "exec"])
_IMPORTERS = frozenset(["import_module", "__import__"])
_FIELD = re.compile(r"\{([\w.]+)")
_PLACEHOLDER = re.compile(r"%[sd]|\{\w*\}")


class Reads(NamedTuple):
    globals: dict[str, None]
    attributes: dict[str, None]  # with `*` for a part that is computed
    imports: dict[str, None]  # with a leading dot for each level of a relative one

    @property
    def looks_up_globals(self) -> bool:
        return "globals" in self.globals or not _EVALUATORS.isdisjoint(self.globals)

    @property
    def looks_up_modules(self) -> bool:
        return not _IMPORTERS.isdisjoint([*self.globals, *self.attributes])


_scanned: weakref.WeakKeyDictionary[CodeType, Reads] = weakref.WeakKeyDictionary()


def reads_of(code: CodeType) -> Reads:
    if code in _scanned:
        return _scanned[code]
    reads, texts = Reads({}, {}, {}), []
    for inner in _nested(code):
        steps = [step for step in dis.get_instructions(inner) if step.opname != "EXTENDED_ARG"]
        for place, step in enumerate(steps):
            if step.opname in _GLOBAL_READS:
                reads.globals[step.argval] = None
            elif step.opname in _ATTRIBUTE_READS:
                reads.attributes[step.argval] = None
            elif step.opname == "IMPORT_NAME":
                reads.imports["." * steps[place - 2].argval + step.argval] = None
        for constant in inner.co_consts:
            items = constant if isinstance(constant, tuple | frozenset) else [constant]
            texts += sorted(item for item in items if isinstance(item, str))
    _add_literals(reads, texts)
    _scanned[code] = reads
    return reads


def _add_literals(reads: Reads, texts: list[str]) -> None:
    """A string may be a name, for `getattr` or a class pattern, or a part of one, or code."""
    names = [name for text in texts for name in names_in(text)]
    if "__dict__" in reads.attributes or not _PROBES.isdisjoint(reads.globals):
        names += [COMPUTED, *filter(None, map(_pattern, texts))]
    if not _EVALUATORS.isdisjoint(reads.globals):
        names += re.findall(r"[^\W\d]\w*", " ".join(texts))
    if reads.looks_up_modules:
        dotted = (text for text in texts if re.fullmatch(r"\.*\w+(\.\w+)*", text))
        reads.imports.update(dict.fromkeys(dotted))
    reads.attributes.update(dict.fromkeys(names))


def names_in(text: str) -> list[str]:
    """The attributes that `"a"`, `"a.b"` or `"{0.a}"` stands for."""
    if all(part.isidentifier() for part in text.split(".")):
        return text.split(".")
    return [name for field in _FIELD.findall(text) for name in field.split(".")[1:]]


def _pattern(text: str) -> str | None:
    """The names that may be made from `"visit_"`, `"_kernel"`, `"op%d"` or `"on_{}"`."""
    pattern = _PLACEHOLDER.sub("*", text)
    if text.startswith("__") or not re.fullmatch(r"[\w*]+", pattern) or not pattern.strip("*_"):
        return None
    pattern = "*" * text.startswith("_") + pattern + "*" * text.endswith("_")
    return pattern if "*" in pattern else None


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def matching(namespace: Iterable[object], pattern: str) -> tuple[str, ...]:
    names = (name for name in list(namespace) if isinstance(name, str))
    return tuple(name for name in names if fnmatch.fnmatchcase(name, pattern))


def guard_matches(namespace: Trace, pattern: str) -> tuple[str, ...]:
    """Guard which names fit the pattern, and give them."""
    found = namespace.builder.call(matching, namespace, pattern)
    found.guard_equal()
    return tuple(found.value)
