"""The names that a code object may look up, found without running it."""

import dis
import re
import weakref
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from types import CodeType

COMPUTED = "<computed>"
"""Signalled by code that can look up an attribute by a string, or tell that one is absent."""

ANYTHING = "<anything>"
"""Signalled by code that looks up an attribute whose name could be any."""

_GLOBAL_READS = ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS")
_ATTRIBUTE_READS = ("LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR", "IMPORT_FROM")
_VARIABLE_READS = ("LOAD_FAST", "LOAD_DEREF", "STORE_FAST_LOAD_FAST")  # and their variants
_PROBES = frozenset(["getattr", "hasattr", "globals", "AttributeError", "Exception"])
_SURVEYS = frozenset(["vars", "dir", "__dict__", "__getattribute__"])
_NAME_PLACES = {"getattr": 2, "hasattr": 2, "attrgetter": 1, "methodcaller": 1}
_EVALUATORS = frozenset(["eval", "exec"])
_IMPORTERS = frozenset(["import_module", "__import__"])
_FIELD = re.compile(r"\{([\w.]+)")
_PLACEHOLDER = re.compile(r"%[sd]|\{\w*\}")

_Steps = Sequence[dis.Instruction]


@dataclass
class Reads:
    """Each table is a set that keeps its order."""

    globals: dict[str, None] = field(default_factory=dict)
    attributes: dict[str, None] = field(default_factory=dict)  # `*` is a part that is computed
    imports: dict[str, None] = field(default_factory=dict)  # a leading dot for each relative level
    signals: set[str] = field(default_factory=set)
    looks_up_any_global: bool = False

    @property
    def looks_up_globals(self) -> bool:
        return "globals" in self.globals or not _EVALUATORS.isdisjoint(self.globals)

    @property
    def looks_up_modules(self) -> bool:
        return not _IMPORTERS.isdisjoint([*self.globals, *self.attributes])


def whole(name: str) -> str:
    """The signal that code uses what has this name, and not just an attribute of it."""
    return f"<whole {name}>"


_scanned: weakref.WeakKeyDictionary[CodeType, Reads] = weakref.WeakKeyDictionary()


def reads_of(code: CodeType) -> Reads:
    if code in _scanned:
        return _scanned[code]
    reads, texts = Reads(), []
    for inner in _nested(code):
        steps = [step for step in dis.get_instructions(inner) if step.opname != "EXTENDED_ARG"]
        for place in range(len(steps)):
            _add_step(reads, steps, place)
        for constant in inner.co_consts:
            items = constant if isinstance(constant, tuple | frozenset) else [constant]
            texts += sorted(item for item in items if isinstance(item, str))
    _add_literals(reads, texts)
    if ANYTHING in reads.signals or not _PROBES.isdisjoint(reads.globals):
        reads.signals.add(COMPUTED)
    _scanned[code] = reads
    return reads


def _add_step(reads: Reads, steps: _Steps, place: int) -> None:
    opname, name = steps[place].opname, steps[place].argval
    if opname == "IMPORT_NAME":
        reads.imports["." * steps[place - 2].argval + name] = None
    elif opname == "MATCH_CLASS":
        reads.attributes["__match_args__"] = None
        reads.signals.add(COMPUTED)
    elif opname.startswith(_VARIABLE_READS):
        *others, last = name if isinstance(name, tuple) else [name]
        reads.signals.update(map(whole, others))
        _add_use(reads, last, steps[place + 1])
    elif opname in _GLOBAL_READS or opname in _ATTRIBUTE_READS:
        is_global = opname in _GLOBAL_READS
        (reads.globals if is_global else reads.attributes)[name] = None
        _add_use(reads, name, steps[place + 1])
        if name in _SURVEYS and (is_global or name.startswith("__")):
            reads.signals.add(ANYTHING)
        elif name in _NAME_PLACES:
            if not _add_name(reads, _operand(steps[place + 1 :], _NAME_PLACES[name])):
                reads.signals.add(ANYTHING)
        elif name in ("f_globals", "__globals__"):
            reads.looks_up_any_global = True
        elif name == "globals" and is_global:
            reads.looks_up_any_global |= not _add_name(reads, _key(steps[place + 1 :]))
        elif name in _EVALUATORS and is_global and not _text(_operand(steps[place + 1 :], 1)):
            reads.looks_up_any_global = True
            reads.signals.add(ANYTHING)


def _add_use(reads: Reads, name: str, following: dis.Instruction) -> None:
    if following.opname not in _ATTRIBUTE_READS or following.argval in _SURVEYS:
        reads.signals.add(whole(name))


def _add_name(reads: Reads, steps: _Steps) -> bool:
    """Note what name these steps may give. False if it could be any."""
    if len(steps) < 2:  # a string in a global is mentioned when that is guarded
        return bool(_text(steps)) or any(step.opname == "LOAD_GLOBAL" for step in steps)
    is_joined = steps[-1].opname in ("BINARY_OP", "BINARY_ADD", "BINARY_MODULO", "BUILD_STRING")
    is_joined &= steps[-1].argrepr in ("", "+", "%")
    if not is_joined and steps[1].argval != "format":
        return False
    first, last = _text(steps[:1]), _text(steps[-2:-1])
    if first.isidentifier() or _PLACEHOLDER.search(first):
        pattern = _PLACEHOLDER.sub("*", first) + "*"
    else:
        pattern = "*" + last
    if is_narrow := bool(re.fullmatch(r"[\w*]+", pattern) and pattern.strip("*_")):
        reads.attributes[pattern] = None
    return is_narrow


def _operand(steps: _Steps, place: int) -> _Steps:
    """The steps that give this operand of what was just loaded, or none if that is not plain."""
    depth, ends = 0, {0: 0}
    for count, step in enumerate(steps, 1):
        if "JUMP" in step.opname or "ITER" in step.opname:
            break
        if step.opname == "PUSH_NULL" and count == 1:
            ends[0] = 1
            continue
        depth += dis.stack_effect(step.opcode, step.arg)
        if depth <= 0:
            is_there = place in ends and place - 1 in ends
            return steps[ends[place - 1] : ends[place]] if is_there else ()
        ends[depth] = count
    return ()


def _key(steps: _Steps) -> _Steps:
    """Given what follows the name in `globals()[key]` or `globals().get(key)`, the key's steps."""
    call = next((n for n, step in enumerate(steps[:3]) if step.opname.startswith("CALL")), None)
    if call is None:
        return ()
    after = steps[call + 1]
    if after.opname not in _ATTRIBUTE_READS:
        return _operand(steps[call + 1 :], 1)
    return _operand(steps[call + 2 :], 1) if after.argval == "get" else ()


def _text(steps: _Steps) -> str:
    """The string that the steps are a literal of, or else an empty one."""
    match steps:
        case [dis.Instruction(opname="LOAD_CONST", argval=str(text))]:
            return text
    return ""


def _add_literals(reads: Reads, texts: list[str]) -> None:
    """A string may be a name, for `getattr` or a class pattern, or code."""
    names = [name for text in texts for name in names_in(text)]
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


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)
