"""A dispatcher in Python as one would write it by hand: one function, with the frame's signature.

That passes arguments on by position, and fills in defaults. So it only serves where no target could
tell that from getting them as they came.
"""

import types
from typing import Any

from guardgen.runtime.comparers import is_simple

LONGEST_INLINED: int = 8000  # in bytes of code. Beside more, the cost of one call is nothing.


def has_signature_of(guard: Any, target: Any) -> bool:
    if type(target) is not types.FunctionType:
        return False
    (form, defaults), (own_form, own_defaults) = signature_of(guard), signature_of(target)
    return form == own_form and all(
        name in own_defaults and is_same_default(value, own_defaults[name])
        for name, value in defaults.items()
    )


def signature_of(function: Any) -> tuple[Any, dict[str, Any]]:
    code = function.__code__
    stars = code.co_flags & 12  # CO_VARARGS and CO_VARKEYWORDS
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount + stars.bit_count()]
    last = zip(names[: code.co_argcount][::-1], (function.__defaults__ or ())[::-1], strict=False)
    form = names, code.co_posonlyargcount, code.co_argcount, stars
    return form, dict(last) | (function.__kwdefaults__ or {})


def is_same_default(one: Any, other: Any) -> bool:
    return one is other or (type(one) is type(other) and is_simple(one) and one == other)


def inlined(select: Any, table: Any) -> Any:
    """`select` again, ending in a call of `table[entry]`, or of its last item for a miss.

    It is None if the source is not at hand, or is no longer that of `select`.
    """
    import ast
    import inspect

    code = select.__code__
    if len(code.co_code) > LONGEST_INLINED or code.co_cellvars:
        return None
    try:
        lines, first = inspect.getsourcelines(code)
        indented = "".join([f" {line}" for line in lines])
        free = ", ".join(code.co_freevars)
        outer: Any = ast.parse(f"def _({free}):\n{indented}").body[0]
    except (OSError, SyntaxError):
        return None
    function = ast.increment_lineno(outer, first - 2).body[0]

    def compiled() -> Any:
        module = ast.fix_missing_locations(ast.Module([outer], []))
        inner = compile(module, code.co_filename, "exec")
        for name in ("_", function.name):
            inner = next(c for c in inner.co_consts if getattr(c, "co_name", None) == name)
        return inner

    fields = ("co_code", "co_consts", "co_names", "co_varnames", "co_freevars")
    unchanged = compiled()
    if any(repr(getattr(unchanged, name)) != repr(getattr(code, name)) for name in fields):
        return None
    function.body = with_calls_for_returns(function, code.co_varnames, len(table) - 1)
    names = select.__globals__ | {f"<target_{n}>": target for n, target in enumerate(table)}
    names["<table>"] = table
    call = types.FunctionType(compiled(), names, None, select.__defaults__, select.__closure__)
    call.__kwdefaults__ = select.__kwdefaults__
    return call


def with_calls_for_returns(function: Any, variables: tuple[str, ...], miss: int) -> Any:
    """The body, with each `return` leading to the call: outside any `try`, and holding nothing."""
    import ast

    given = function.args
    positional = [argument.arg for argument in given.posonlyargs + given.args]
    keywords = [argument.arg for argument in given.kwonlyargs]
    stars = [star and star.arg for star in (given.vararg, given.kwarg)]
    others = [name for name in variables if name not in (*positional, *keywords, *stars)]
    passed = [*positional, *[f"*{stars[0]}"] * bool(stars[0])]
    passed += [*(f"{name}={name}" for name in keywords), *[f"**{stars[1]}"] * bool(stars[1])]
    clearing = f"{' = '.join(others)} = None; " if others else ""

    def parsed(text: str, at: Any) -> list[Any]:
        """`__value__`, which no spec can name, is the entry. `__value__.x` is the global `<x>`."""

        class Placed(ast.NodeTransformer):
            def visit(self, node: Any) -> Any:
                is_global = type(node) is ast.Attribute
                node = (
                    ast.Name(f"<{node.attr}>", node.ctx) if is_global else self.generic_visit(node)
                )
                return ast.copy_location(node, at)

        return [Placed().visit(statement) for statement in ast.parse(text).body]

    def call(target: str, at: Any) -> list[Any]:
        return parsed(f"{clearing}return __value__.{target}({', '.join(passed)})", at)

    def leaving(statement: Any, is_in_try: bool) -> list[Any]:
        """For `None`, a number, `table.get(key)` or `(entry, result) if selecting else result`."""
        entry: Any = statement.value
        if hasattr(entry, "orelse"):
            entry = entry.body.elts[0]
        assign, leave = parsed(f"__value__ = {miss}; break", statement)
        if type(entry) is ast.Call:
            entry.args.append(ast.Constant(miss))
        elif type(entry) is ast.Constant and entry.value is None:
            return [assign, leave]
        elif type(entry) is ast.Constant and not is_in_try:
            return call(f"target_{entry.value!r}", statement)
        assign.value = entry
        return [assign, leave]

    def block(statements: list[Any], is_in_try: bool) -> list[Any]:
        out = []
        for statement in statements:
            for part in [statement, *getattr(statement, "handlers", ())]:
                for field in {"body", "orelse"}.intersection(part._fields):
                    inner = block(getattr(part, field), is_in_try or type(statement) is ast.Try)
                    setattr(part, field, inner)
            if type(statement) is ast.Return:
                out += leaving(statement, is_in_try)
            elif type(statement) is ast.While:
                before, after = parsed(
                    "__value__ = None\nif __value__ is not None: break", statement
                )
                out += [before, statement, after]
            else:
                out.append(statement)
        return out

    [loop] = parsed(f"while True: __value__ = {miss}; break", function)
    loop.body[:0] = block(function.body, False)
    return [loop, *call("table[__value__]", function)]
