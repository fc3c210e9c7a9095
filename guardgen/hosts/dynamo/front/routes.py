"""Dynamo's rewritten code for an entry, made so that a front can call it as a function.

It takes the graph, the graph's inputs, and then each of the original parameters by position. Where
it gathered the inputs and called the graph's wrappers, it calls the one with the other.
"""

import dis
import inspect
from collections.abc import Callable
from types import CodeType
from typing import Any, NamedTuple

from torch._dynamo import bytecode_transformation as bytecode

_GRAPH, _INPUTS = ".graph", ".inputs"
_IDLE_ENDING = [
    *[("BUILD_LIST", 0), ("BUILD_LIST", 0), ("SWAP", 2), ("BUILD_LIST", 0), ("LIST_EXTEND", 2)],
    *[("POP_TOP", None), ("BUILD_LIST", 1), ("SWAP", 2), ("DELETE_FAST", None), ("SWAP", 3)],
    *[("POP_TOP", None), ("POP_TOP", None), ("RETURN_VALUE", None)],
]
_STARS = (inspect.CO_VARARGS, inspect.CO_VARKEYWORDS)


class Route(NamedTuple):
    """What a front does for one entry. native/call.cpp reads the fields in this order."""

    holds: Callable[[dict[str, Any]], bool]
    read_inputs: Callable[..., list[Any] | None] | None  # None if the code still does
    enter_graph: Callable[[list[Any]], Any] | None
    code: CodeType


def parameters_of(code: CodeType) -> tuple[str, ...]:
    stars = sum(bool(code.co_flags & star) for star in _STARS)
    return code.co_varnames[: code.co_argcount + code.co_kwonlyargcount + stars]


def rewrite(code: CodeType, graph: str | None) -> tuple[CodeType, bool]:
    """The new code, and whether the call of the graph of that name was replaced in it."""
    is_replaced = False

    def change(instructions: list[Any], options: dict[str, Any]) -> None:
        nonlocal is_replaced
        is_replaced = graph is not None and _replace_call(instructions, graph)
        _drop_idle_ending(instructions)
        options.update(
            co_varnames=(_GRAPH, _INPUTS, *code.co_varnames),
            co_argcount=2 + len(parameters_of(code)),
            co_posonlyargcount=0,
            co_kwonlyargcount=0,
            co_flags=code.co_flags & ~sum(_STARS),
        )

    # Dynamo hashes and keeps what it disassembles, and a constant may be any object of the user's.
    constants = {object(): constant for constant in code.co_consts}
    rewritten, _ = bytecode.transform_code_object(code.replace(co_consts=(*constants,)), change)
    restored = (constants.get(constant, constant) for constant in rewritten.co_consts)
    return rewritten.replace(co_consts=(*restored,)), is_replaced


def _replace_call(instructions: list[Any], graph: str) -> bool:
    span = _span_of_call(instructions, graph)
    if span is None:
        return False
    call, rest = instructions[span], instructions[: span.start] + instructions[span.stop :]
    temporaries = {step.argval for step in call if step.opname == "STORE_FAST"}
    uses = [step for step in rest if step.opcode in dis.haslocal and step.argval in temporaries]
    gone = set(map(id, call + uses))
    if any(step.opname != "DELETE_FAST" for step in uses) or _is_in_try(call + uses):
        return False
    if any(id(step.target) in gone for step in rest):
        return False
    loads = (bytecode.create_instruction("LOAD_FAST", argval=name) for name in (_GRAPH, _INPUTS))
    instructions[span] = new = [*loads, *bytecode.create_call_function(1, push_null=True)]
    instructions[:] = [step for step in instructions if id(step) not in gone]
    for step in new:
        step.positions, step.starts_line = call[-1].positions, call[-1].starts_line
    return True


def _drop_idle_ending(instructions: list[Any]) -> None:
    """Dynamo ends by listing the locals of frames that are not there, and dropping the lists."""
    ending = instructions[-len(_IDLE_ENDING) :]
    shape = [
        (s.opname, s.arg if s.opname.startswith(("BUILD", "SWAP", "LIST")) else None)
        for s in ending
    ]
    targets = {id(step.target) for step in instructions}
    if shape == _IDLE_ENDING and targets.isdisjoint(map(id, ending)) and not _is_in_try(ending):
        instructions[-len(ending) :] = [ending[2], *ending[-2:]]  # swap, pop, return


def _is_in_try(steps: list[Any]) -> bool:
    return any(step.exn_tab_entry for step in steps)


def _span_of_call(instructions: list[Any], graph: str) -> slice | None:
    """From loading the graph to the first call that leaves one more value than there was."""
    loads = [i for i, step in enumerate(instructions) if step.argval == graph]
    if len(loads) != 1 or instructions[loads[0]].opname != "LOAD_GLOBAL":
        return None
    start = loads[0] - (instructions[loads[0] - 1].opname == "PUSH_NULL")
    depth, skipping_to = 0, None
    for index, step in enumerate(instructions[start:], start):
        if skipping_to is not None and step is not skipping_to:
            continue
        skipping_to = step.target if step.opname == "JUMP_FORWARD" else None
        depth += dis.stack_effect(step.opcode, step.arg, jump=False)
        if step.opname in ("CALL", "CALL_FUNCTION") and depth == 1:
            return slice(start, index + 1)
    return None
