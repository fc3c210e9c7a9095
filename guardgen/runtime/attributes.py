"""A way round a fault of CPython from 3.14.

Once `owner.name` has run a few times on a module, the interpreter takes the value straight from the
module's dict, even if the module's class has a property of that name. A call has no such shortcut.
"""

import operator
import sys
import types
from typing import Any


def read_plainly(scope: dict[str, Any], home: dict[str, Any], names: str) -> None:
    """Make each read of these attributes a call, in the scope's functions that are from `home`."""
    if sys.version_info < (3, 14) or reads_rightly(lambda code: code):
        return
    if not reads_rightly(lambda code: with_calls(code, {"name"})):
        raise ImportError("guards in Python would misread modules here: build them again, in C")
    for function in list(scope.values()):
        if type(function) is types.FunctionType and function.__globals__ is home:
            function.__code__ = with_calls(function.__code__, {*names.split()})


def reads_rightly(change: Any) -> bool:
    read = types.FunctionType(change((lambda owner: owner.name).__code__.replace()), {})
    module = type("Probe", (types.ModuleType,), {"name": property(lambda _: True)})("probe")
    vars(module)["name"] = False
    return all(read(module) for _ in range(20))


def with_calls(code: types.CodeType, names: set[str]) -> types.CodeType:
    """A read takes more room, with its cache, than a call does. So nothing else has to move."""
    import dis

    def units(name: str, argument: int = 0) -> bytes:
        high = [argument >> shift & 255 for shift in (16, 8) if argument >> shift]
        extended = b"".join(bytes([dis.EXTENDED_ARG, part]) for part in high)
        cache = bytes(2 * vars(dis)["_inline_cache_entries"].get(name, 0))
        return extended + bytes([dis.opmap[name], argument & 255]) + cache

    constants = [with_calls(c, names) if type(c) is types.CodeType else c for c in code.co_consts]
    places = {name: len(constants) + place for place, name in enumerate(code.co_names)}
    constants += [operator.attrgetter(name) if name in names else None for name in code.co_names]
    changed = bytearray(code.co_code)
    instruction: Any
    for instruction in dis.get_instructions(code):
        if instruction.opname == "LOAD_ATTR" and instruction.argval in names:
            call = (
                units("LOAD_CONST", places[instruction.argval]) + units("SWAP", 2) + units("CALL")
            )
            call += units("PUSH_NULL") * (instruction.arg & 1)  # if it is about to be called
            start, end = instruction.start_offset, instruction.end_offset
            changed[start:end] = call + units("NOP") * ((end - start - len(call)) // 2)
    assert len(changed) == len(code.co_code)
    return code.replace(
        co_code=bytes(changed), co_consts=tuple(constants), co_stacksize=code.co_stacksize + 1
    )
