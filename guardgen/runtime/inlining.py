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


def inlined(select: Any, table: Any, has_result: bool) -> Any:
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
    function.body = with_one_exit(function, code.co_varnames, has_result, len(table) - 1)
    names = select.__globals__ | {"<table>": table}
    call = types.FunctionType(compiled(), names, None, select.__defaults__, select.__closure__)
    call.__kwdefaults__ = select.__kwdefaults__
    return call


def with_one_exit(function: Any, variables: tuple[str, ...], has_result: bool, miss: int) -> Any:
    """The body, with each `return` leading to the call: outside any `try`, and holding nothing."""
    import ast

    def parsed(text: str, at: Any) -> list[Any]:
        """`ENTRY` and `TABLE` are given names that no variable can have."""
        statements = ast.parse(text).body
        for node in (node for statement in statements for node in ast.walk(statement)):
            ast.copy_location(node, at)
            if type(node) is ast.Name and node.id in ("ENTRY", "TABLE"):
                node.id = f"<{node.id.lower()}>"
        return statements

    def block(statements: list[Any]) -> list[Any]:
        out = []
        for statement in statements:
            if type(statement) is ast.Return:
                is_miss = getattr(statement.value, "value", 0) is None
                assign, leave = parsed(f"ENTRY = {miss}; break", statement)
                if not is_miss:
                    assign.value = entry_in(statement.value)
                out += [assign, leave]
                continue
            for part in [statement, *getattr(statement, "handlers", ())]:
                for field in ("body", "orelse"):
                    if getattr(part, field, None):
                        setattr(part, field, block(getattr(part, field)))
            out.append(statement)
            if type(statement) is ast.While:
                out = [*out[:-1], *parsed("ENTRY = None", statement), statement]
                out += parsed("if ENTRY is not None: break", statement)
        return out

    def entry_in(value: Any) -> Any:
        """Of `(entry, result) if selecting else result`, or of a table's `get(key)`."""
        if type(value) is ast.Call:
            value.args.append(ast.Constant(miss))
        return value.body.elts[0] if has_result else value

    given = function.args
    positional = [argument.arg for argument in given.posonlyargs + given.args]
    keywords = [argument.arg for argument in given.kwonlyargs]
    stars = [star and star.arg for star in (given.vararg, given.kwarg)]
    others = [name for name in variables if name not in (*positional, *keywords, *stars)]
    passed = [*positional, *[f"*{stars[0]}"] * bool(stars[0])]
    passed += [*(f"{name}={name}" for name in keywords), *[f"**{stars[1]}"] * bool(stars[1])]
    loop, call = parsed(f"while True: ENTRY = {miss}; break\nreturn TABLE[ENTRY]()", function)
    loop.body[:0] = block(function.body)
    clear: Any
    arguments: Any
    clear, arguments = ast.parse(f"{' = '.join([*others, 'None'])}; _({', '.join(passed)})").body
    call.value.args, call.value.keywords = arguments.value.args, arguments.value.keywords
    return [loop, clear, call]
