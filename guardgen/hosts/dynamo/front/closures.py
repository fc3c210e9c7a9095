"""torch's wrappers are nested functions. Each is known by its code, and opened by its cells."""

import inspect
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any


def nested_in(function: Any, *names: str) -> Iterator[CodeType]:
    """The code of what the function defines by the first name, then by the next inside that."""
    code = inspect.unwrap(function).__code__ if callable(function) else function
    if not names:
        yield code
    for constant in code.co_consts if names else ():
        if type(constant) is CodeType and constant.co_name == names[0]:
            yield from nested_in(constant, *names[1:])


def is_made_by(value: Any, function: Any, *names: str) -> bool:
    codes = nested_in(function, *names)
    return type(value) is FunctionType and any(value.__code__ is code for code in codes)


def cells_of(function: Any) -> dict[str, Any]:
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    return {name: cell.cell_contents for name, cell in cells}


def with_code(function: Any, code: CodeType) -> FunctionType:
    """A new function with the same globals and cells."""
    return FunctionType(code, function.__globals__, closure=function.__closure__)
