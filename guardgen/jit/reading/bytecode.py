"""A code object as steps over registers: only what bears on which state it reads and writes.

This follows the stack through the bytecode. An instruction that it does not know lets its operands
escape and gives an unknown value, so a new release of Python costs precision and not safety.
"""

import dis
import itertools
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from types import CodeType
from typing import Any, NamedTuple

UNSET = -1
"""The register that never has a value."""

_NULL = -2  # what lies beside a callable
_JUMPS = frozenset([*dis.hasjrel, *dis.hasjabs])
_ENDS = ("RETURN_VALUE", "RETURN_CONST", "RAISE_VARARGS", "RERAISE", "JUMP_ABSOLUTE")
_ENDS_FLOW = frozenset([*_ENDS, "JUMP_FORWARD", "JUMP_BACKWARD", "JUMP_BACKWARD_NO_INTERRUPT"])
_IDLE = frozenset(
    {"NOP", "RESUME", "EXTENDED_ARG", "PRECALL", "NOT_TAKEN", "MAKE_CELL", "COPY_FREE_VARS"}
    | {"POP_BLOCK", "DELETE_FAST", "JUMP_FORWARD", "JUMP_BACKWARD", "JUMP_ABSOLUTE"}
)
_CONSTANTS = ["LOAD_CONST", "LOAD_SMALL_INT"]
if sys.version_info >= (3, 15):  # on 3.14, `dis` gives its index and not its value
    _CONSTANTS.append("LOAD_COMMON_CONSTANT")
_CALLS = ("CALL", "CALL_KW", "CALL_METHOD", "CALL_FUNCTION", "CALL_FUNCTION_KW", "CALL_FUNCTION_EX")
_FALLBACKS = {  # what a class body or `eval` does if its own namespace lacks the name
    **dict.fromkeys(["LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS"], "read_global"),
    **dict.fromkeys(["LOAD_CLASSDEREF", "LOAD_FROM_DICT_OR_DEREF"], "read_variable"),
}
_OLD_OPERATORS = {"ADD": "+", "MODULO": "%", "SUBTRACT": "-", "MULTIPLY": "*", "TRUE_DIVIDE": "/"}
_SHUFFLES = {"ROT_TWO": 2, "ROT_THREE": 3, "ROT_FOUR": 4}


class Step(NamedTuple):
    """`op` is a method of `Reader`. It gets `data` and the inputs, and its result goes to `out`."""

    op: str
    out: int
    inputs: tuple[int, ...]
    data: Any


@dataclass(slots=True)
class Instruction:
    line: int | None
    starts_afresh: bool  # whether no register that was set earlier is still needed
    steps: list[Step] = field(default_factory=list)
    successors: list[int] = field(default_factory=list)  # by offset


class _Arrival(NamedTuple):
    origin: Instruction
    stack: list[int]
    written: frozenset[str]


def decoded(code: CodeType) -> dict[int, Instruction]:
    """By their offsets, in order."""
    return _Decoder(code).run()


class _Decoder:
    def __init__(self, code: CodeType) -> None:
        self._code, self._all = code, list(dis.get_instructions(code))
        self._registers = itertools.count()
        self._stack: list[int] = []
        self._steps: list[Step] = []
        self._constants: dict[int, Any] = {}
        self._places: dict[int, str] = {}  # the chain of attributes that a register was read by
        self._written: frozenset[str] = frozenset()  # the places that every way here has stored to
        self._keywords: tuple[str, ...] = ()
        self._cells = {*code.co_cellvars, *code.co_freevars}
        stores = (i for i in self._all if i.opname.startswith(("STORE_FAST", "STORE_DEREF")))
        self._rebound = {name for store in stores for name in _names(store)}

    def run(self) -> dict[int, Instruction]:
        lines = {at: n for start, end, n in self._code.co_lines() for at in range(start, end, 2)}
        arrivals: dict[int, list[_Arrival]] = {}
        result = {}
        for this, following in itertools.zip_longest(self._all, self._all[1:]):
            self._merge(arrivals.pop(this.offset, []))
            is_clear = max(self._stack, default=UNSET) < 0
            result[this.offset] = made = Instruction(lines.get(this.offset), is_clear)
            self._steps, ways = made.steps, []
            if this.opcode in _JUMPS:
                before = self._stack.copy()
                self._decode(this, is_jumping=True)
                ways.append((this.argval, self._stack))
                self._stack = before
            if this.opcode not in _JUMPS or this.opname not in _ENDS_FLOW:
                self._decode(this, is_jumping=False)
            if following and this.opname not in _ENDS_FLOW:
                ways.append((following.offset, self._stack))
            for target, stack in ways:
                made.successors.append(target)
                arrivals.setdefault(target, []).append(_Arrival(made, stack, self._written))
        return result

    def _merge(self, arrivals: list[_Arrival]) -> None:
        """Where the ways here left different values on the stack, those escape."""
        if len(arrivals) < 2:
            _, self._stack, self._written = arrivals[0] if arrivals else (None, [], frozenset())
            return
        self._written = frozenset.intersection(*(arrival.written for arrival in arrivals))
        self._stack = []
        stacks = (reversed(arrival.stack) for arrival in arrivals)
        for column in itertools.zip_longest(*stacks, fillvalue=UNSET):
            is_same = len(set(column)) == 1
            self._stack.insert(0, column[0] if is_same else UNSET)
            for arrival, register in zip(arrivals, () if is_same else column, strict=False):
                self._steps = arrival.origin.steps
                self._escape([register])

    def _decode(self, this: dis.Instruction, is_jumping: bool) -> None:
        op, value, stack = this.opname, this.argval, self._stack
        if op in _IDLE:
            return
        effect = dis.stack_effect(this.opcode, this.arg, jump=is_jumping)
        if op.startswith(("LOAD_FAST", "STORE_FAST")) and op != "LOAD_FAST_AND_CLEAR":
            for verb, name in zip(op.split("_FAST"), _names(this), strict=False):
                self._variable(verb.endswith("LOAD"), name, is_hidden=name in self._cells)
        elif op in ("LOAD_DEREF", "STORE_DEREF"):
            self._variable(op != "STORE_DEREF", value, is_hidden=False)
        elif op == "RETURN_VALUE":  # from 3.14 its stack effect counts the caller's push too
            self._escape(self._pop(1))
        elif op in _CONSTANTS:
            self._push("constant", data=value)
            self._constants[stack[-1]] = value
        elif op == "LOAD_GLOBAL":
            self._load("read_global", f"global {value}", (), value, has_null=effect == 2)
        elif op in _FALLBACKS:
            self._pop(effect == 0)
            self._escape([self._emit(_FALLBACKS[op], (), value)])
            stack.append(UNSET)
        elif op in ("LOAD_ATTR", "LOAD_METHOD", "IMPORT_FROM"):
            (owner,) = stack[-1:] or [UNSET] if op == "IMPORT_FROM" else self._pop(1)
            has_null = effect == 1 and op != "IMPORT_FROM"
            self._load("attribute", self._place(owner, value), [owner], value, has_null)
        elif op == "LOAD_SUPER_ATTR":
            parent = self._emit("call", self._pop(3), ())
            self._load("attribute", "", [parent], value, has_null=effect == -1)
        elif op in ("STORE_ATTR", "DELETE_ATTR"):
            *stored, owner = self._pop(-effect)
            self._store("store_attribute", self._place(owner, value), stored, [owner], value)
        elif op in ("STORE_GLOBAL", "DELETE_GLOBAL"):
            self._store("store_global", f"global {value}", self._pop(-effect), [], value)
        elif op in ("STORE_SUBSCR", "DELETE_SUBSCR"):
            *stored, owner, key = self._pop(-effect)
            self._store("store_item", "", stored, [owner, key], not stored)
        elif op in _CALLS:
            self._call(this, effect)
        elif not self._shuffle(this) and not self._operate(this, effect):
            gives = 0 if op.startswith(("STORE_", "POP_", "RETURN_")) else 1
            is_source = effect > 0 and op.startswith(("LOAD_", "BUILD_")) and op != "LOAD_SPECIAL"
            takes = 0 if is_source else max(gives - effect, gives)
            self._escape(self._pop(takes))
            stack += [UNSET] * (takes + effect)

    def _operate(self, this: dis.Instruction, effect: int) -> bool:
        op, stack = this.opname, self._stack
        if op == "BINARY_SUBSCR" or (op == "BINARY_OP" and this.argrepr == "[]"):
            self._push("item", self._pop(2))
        elif op.startswith(("BINARY_", "INPLACE_", "COMPARE_")) and effect == -1:
            symbol = this.argrepr or _OLD_OPERATORS.get(op.partition("_")[2], "")
            self._push("operate", self._pop(2), symbol)
        elif op == "CONTAINS_OP":
            self._push("contains", self._pop(2))
        elif op == "IS_OP" or op == "POP_TOP" or op.endswith("_NONE"):
            stack += [UNSET] * (len(self._pop(2 if op == "IS_OP" else 1)) + effect)
        elif op in ("TO_BOOL", "UNARY_NOT"):
            self._push("truth", self._pop(1))
        elif "_IF_TRUE" in op or "_IF_FALSE" in op:
            self._emit("truth", stack[-1:] or [UNSET])
            self._pop(-effect)
        elif (
            op == "BUILD_STRING" or (op == "FORMAT_VALUE" and not this.arg) or op == "FORMAT_SIMPLE"
        ):
            self._push("join", self._pop(1 - effect))
        elif op == "IMPORT_NAME":
            self._push("import_module", self._pop(2), this.argval)
        elif op == "MATCH_CLASS":
            self._emit("match", self._pop(3), this.arg)
            stack += [UNSET] * (3 + effect)
        elif op == "KW_NAMES":
            self._keywords = self._code.co_consts[this.arg or 0]
        else:
            return False
        return True

    def _shuffle(self, this: dis.Instruction) -> bool:
        op, stack, count = this.opname, self._stack, this.arg or 1
        if op == "PUSH_NULL":
            stack.append(_NULL)
        elif op in ("COPY", "DUP_TOP", "DUP_TOP_TWO"):
            items = self._pop(2 if op == "DUP_TOP_TWO" else count)
            stack += [*items, *(items if op == "DUP_TOP_TWO" else items[:1])]
        elif op == "SWAP":
            first, *middle, last = self._pop(count)
            stack += [last, *middle, first]
        elif op.startswith("ROT_"):
            *others, last = self._pop(_SHUFFLES.get(op, count))
            stack += [last, *others]
        else:
            return False
        return True

    def _call(self, this: dis.Instruction, effect: int) -> None:
        is_split = this.opname == "CALL" and sys.version_info < (3, 12)  # with its PRECALL
        taken = self._pop((this.arg or 0) + 2 if is_split else 1 - effect)
        inputs = [register for register in taken if register != _NULL]
        keywords, self._keywords = self._keywords, ()
        if this.opname.endswith("_KW"):
            keywords = self._constants[inputs.pop()]
        elif this.opname == "CALL_FUNCTION_EX":
            self._escape(inputs[1:])
            return self._push("call", inputs[:1], None)
        elif len(inputs) == 1 and self._places.get(inputs[0]) == "global super":
            implied = ("__class__", *self._code.co_varnames[:1])
            inputs += [self._emit("read_variable", (), name) for name in implied]
        self._push("call", inputs, keywords)

    def _variable(self, is_load: bool, name: str, is_hidden: bool) -> None:
        """A cell itself, and what shares a cell's name, is hidden from the readers."""
        if is_hidden:
            self._escape(self._pop(not is_load))
            self._stack += [UNSET] * is_load
        elif name in self._code.co_freevars and not is_load:
            self._store("store_cell", name, self._pop(1), [], name)
        elif not is_load:
            self._emit("assign", self._pop(1), name)
        else:
            self._load("read_variable", name, (), name)
            if name in self._rebound:
                del self._places[self._stack[-1]]

    def _load(
        self, op: str, place: str, inputs: Iterable[int], data: Any, has_null: bool = False
    ) -> None:
        self._stack += [_NULL] * has_null  # in whichever order, a call takes both
        self._push("reread" if place in self._written else op, inputs, data)
        self._places[self._stack[-1]] = place

    def _store(self, op: str, place: str, stored: list[int], inputs: list[int], data: Any) -> None:
        self._escape(stored)
        self._emit(op, inputs, data)
        self._written = frozenset(p for p in self._written if not f"{p}.".startswith(f"{place}."))
        if place and stored:
            self._written |= {place}

    def _place(self, owner: int, name: str) -> str:
        return f"{place}.{name}" if (place := self._places.get(owner)) else ""

    def _escape(self, registers: Iterable[int]) -> None:
        for register in registers:
            if register >= 0 and register not in self._constants:
                self._emit("escape", [register])

    def _emit(self, op: str, inputs: Iterable[int] = (), data: Any = None) -> int:
        out = next(self._registers)
        self._steps.append(Step(op, out, tuple(inputs), data))
        return out

    def _push(self, op: str, inputs: Iterable[int] = (), data: Any = None) -> None:
        self._stack.append(self._emit(op, inputs, data))

    def _pop(self, count: int) -> list[int]:
        """An exception handler starts with items that are not known."""
        taken = self._stack[-count:] if count else []
        del self._stack[len(self._stack) - len(taken) :]
        return [UNSET] * (count - len(taken)) + taken


def _names(instruction: dis.Instruction) -> tuple[str, ...]:
    names = instruction.argval
    return names if isinstance(names, tuple) else (names,)
