"""The steps of a code object: all of them, or those that one visit to a line may run."""

import dis
import weakref
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from inspect import CO_VARARGS, CO_VARKEYWORDS
from types import CodeType
from typing import NamedTuple

from guardgen.jit.reading.bytecode import Step, decoded

_LOOKS_AT_LOCALS = frozenset(["locals", "eval", "exec", "f_locals"])
_CATCHERS = frozenset(["AttributeError", "Exception", "BaseException"])
_PROBERS = frozenset(["getattr", "hasattr"])
_END_OF_HANDLER = dis.opmap["POP_EXCEPT"]


class Block(NamedTuple):
    steps: tuple[Step, ...]
    starts_afresh: bool
    is_straight: bool  # whether every step is sure to run, unless one raises


class Program:
    """It does not refer to its code object, so it is let go with that."""

    def __init__(self, code: CodeType) -> None:
        self._instructions = decoded(code)
        self._blocks: dict[int, Block] = {}
        self.steps = tuple(step for each in self._instructions.values() for step in each.steps)
        collectors = bool(code.co_flags & CO_VARARGS) + bool(code.co_flags & CO_VARKEYWORDS)
        self.parameters = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount + collectors]
        self.collectors = self.parameters[len(self.parameters) - collectors :]
        self.hides_variables = not _LOOKS_AT_LOCALS.isdisjoint(code.co_names) or (
            "vars" in code.co_names and _calls_bare_vars(self.steps)
        )
        self.probes = not _CATCHERS.isdisjoint(code.co_names)
        has_handler = _END_OF_HANDLER in code.co_code[::2]
        self.catches = has_handler or not _PROBERS.isdisjoint(code.co_names)
        self._inner = [program_of(inner) for inner in inner_codes(code)]

    @cached_property
    def shifting(self) -> frozenset[str]:
        """The variables that do not have one value wherever they are read."""
        stores = Counter(self.parameters)
        for step in self.steps:
            if step.op == "assign":
                stores[step.data] += 1
            elif step.op == "read_variable":
                stores.setdefault(step.data, 1)
        every = (step for program in self._family() for step in program.steps)
        names = {step.data for step in every if step.op == "store_cell"}
        return frozenset(names | {name for name, count in stores.items() if count > 1})

    def may_read(self, variable: str) -> bool:
        """Whether it does, or code inside it."""
        return self.hides_variables or variable in self._variables_read

    @cached_property
    def _variables_read(self) -> frozenset[str]:
        every = (step for program in self._family() for step in program.steps)
        return frozenset(step.data for step in every if step.op == "read_variable")

    def block(self, offset: int) -> Block:
        """What may run from this instruction until another line starts."""
        if offset not in self._blocks:
            self._blocks[offset] = self._block(offset)
        return self._blocks[offset]

    def _block(self, start: int) -> Block:
        """A watch sees the variables as they are at the start, and not what is set later."""
        first = self._instructions[start]
        offsets, pending, loops = {start}, [start], False
        while pending:
            offset = pending.pop()
            for target in self._instructions[offset].successors:
                if self._instructions[target].line in (first.line, None):
                    loops |= target <= offset
                    pending += {target} - offsets
                    offsets.add(target)
        instructions = [self._instructions[offset] for offset in sorted(offsets)]
        steps = [step for instruction in instructions for step in instruction.steps]
        assigned = {step.data for step in steps if step.op == "assign"} if loops else set()
        blurred = set()
        for place, step in enumerate(steps):
            if step.op == "assign":
                assigned.add(step.data)
            elif step.op == "read_variable" and step.data in assigned:
                steps[place] = step._replace(op="lose_variable")
                blurred.add(step.data)
        kept = (s for s in steps if s.op != "assign" or s.data in blurred or self.hides_variables)
        is_straight = all(len(instruction.successors) < 2 for instruction in instructions)
        return Block(tuple(kept), first.starts_afresh, is_straight)

    def _family(self) -> Iterator["Program"]:
        yield self
        for inner in self._inner:
            yield from inner._family()


def _calls_bare_vars(steps: tuple[Step, ...]) -> bool:
    """Without an argument it is `locals`."""
    callees = {(step.out,) for step in steps if step.op == "read_global" and step.data == "vars"}
    return any(step.op == "call" and step.inputs in callees for step in steps)


_programs: dict[int, Program] = {}  # by id, since equal code objects may differ in their lines


def program_of(code: CodeType) -> Program:
    if id(code) not in _programs:
        _programs[id(code)] = Program(code)
        weakref.finalize(code, _programs.pop, id(code), None)
    return _programs[id(code)]


def inner_codes(code: CodeType) -> list[CodeType]:
    """Of the functions, classes and comprehensions that are written directly in it."""
    return [constant for constant in code.co_consts if type(constant) is CodeType]


def family(code: CodeType) -> Iterator[CodeType]:
    yield code
    for inner in inner_codes(code):
        yield from family(inner)
