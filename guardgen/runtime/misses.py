"""Why a call missed. After a miss, the call is tried again against the frame's *rows*.

A row is a tuple that starts with the name of one of `Search`'s methods. `guardgen.emit.reasons`
writes them, with tests in the words of the Python back end.
"""

import functools
import itertools
import typing
from typing import Any

from guardgen.runtime.access import item, named_items
from guardgen.runtime.equality import equal
from guardgen.runtime.words import filled_in, joined, shown, shown_error, type_name


class Misses:
    """The errors of a module's frames. `load` gives their rows, and the names that those use."""

    def __init__(self, raises: dict[str, Any], load: typing.Callable[[], Any]) -> None:
        for frame, kind in raises.items():
            if not isinstance(kind, type) or not issubclass(kind, BaseException):
                raise TypeError(f"{frame} raises {kind!r}, which is not an exception class")
        self.raises, self.load = raises, functools.cache(load)

    def refuser(self, frame: str) -> typing.Callable[..., Any]:
        def refuse(*args: Any, **kwargs: Any) -> Any:
            raise self.error(frame, *args, **kwargs)

        vars(refuse)["is_refuser"] = True  # and so it does not mind how the arguments are passed
        return refuse

    def error(self, frame: str, /, *args: Any, **kwargs: Any) -> Any:
        names, frames, checks = self.load()
        signature, entries, root = frames[frame]
        binder = eval(row_code(f"lambda {signature}: __value__()"), {**names, "__value__": locals})
        search = Search({**names, **binder(*args, **kwargs)}, checks)
        reasons = list(search.node(root, None, None))
        if frame in self.raises and len(set(reasons)) == 1 and reasons[0]:
            return self.raises[frame](reasons[0])
        lines = [f"no entry of {frame} holds for these arguments"]
        for reason, group in itertools.groupby(zip(reasons, entries, strict=True), lambda p: p[0]):
            reason = reason or "it missed, but holds when it is tried again"
            lines.append(f"  {joined(name for _, name in group)}: {reason}")
        return self.raises.get(frame, LookupError)("\n".join(lines))


class Failed(Exception):
    """A row does not hold. The arguments are the reason, and whether that is a spec's message."""


class Search:
    """One walk over a frame's rows. A method for a row raises Failed unless that holds."""

    def __init__(self, names: dict[str, Any], checks: dict[str, Any]) -> None:
        self.names, self.checks = names, checks

    def below(self) -> "Search":
        return Search(dict(self.names), self.checks)

    def node(self, node: Any, reason: Any, message: Any) -> typing.Iterator[str | None]:
        """The reason of each entry. `reason` is that of a node above, if one has failed."""
        own_message, keys, *children = node
        message = own_message or message
        try:
            if not reason:
                self.message("", None, message, [self.checks[key] for key in keys])
        except Failed as failure:
            reason = failure.args[0]
        if not children:
            yield reason
        for child in children[0] if children else ():
            yield from self.below().node(child, reason, message)

    def rows(self, source: str, value: Any, rows: Any) -> None:
        for method, *arguments in rows:
            getattr(self, method)(source, value, *arguments)

    def message(self, source: str, value: Any, message: str | None, rows: Any) -> None:
        try:
            self.rows(source, value, rows)
        except Failed as failure:
            if message and not failure.args[1]:
                raise Failed(filled_in(message, self.names), True) from None
            raise

    def read(self, source: str, value: Any, path: str, *rows: Any) -> None:
        text = f"__value__{path}" if source else path
        found = self.value(source + path, "to be readable", text, value)
        self.rows(source + path, found, rows)

    def read_each(self, source: str, value: Any, paths: tuple[str, ...], *rows: Any) -> None:
        for path in paths:
            self.read(source, value, path, *rows)

    def test(
        self, source: str, value: Any, expected: str, code: str, actual: str, *sizes: str
    ) -> None:
        self.names["__value__"] = value
        try:
            if eval(row_code(code), self.names):
                return
            words = {"it": value, "shown": shown, "kind": kind_of, "typed": typed}
            found = eval(row_code(actual), self.names if "__value__" in actual else words)
        except Exception as error:
            found = shown_error(type(error), error.args)
        inputs: dict[str, str] = {}
        for size in sizes:
            try:  # noqa: SIM105 (contextlib is slow to import)
                evaluated(size, self.names, inputs)
            except Exception:
                pass
        given = f" with {joined(inputs.values())}" if inputs else ""
        raise Failed(f"{source}: expected {expected}{given}, got {found}", False)

    def among(self, source: str, value: Any, expected: str, *scalars: Any) -> None:
        if not any(equal(value, scalar) for scalar in scalars):
            raise Failed(f"{source}: expected {expected}, got {typed(value)}", False)

    def where(self, source: str, value: Any, condition: str) -> None:
        inputs: dict[str, str] = {}
        if not self.value(condition, "true", condition, value, inputs):
            given = f" with {joined(inputs.values())}" if inputs else ""
            raise Failed(f"{condition}: expected true, got false{given}", False)

    def distinct(self, source: str, value: Any, *sources: str) -> None:
        values = [self.value(text, "to be readable", text, value) for text in sources]
        seen: dict[int, int] = {}
        for place, found in enumerate(values):
            if (first := seen.setdefault(id(found), place)) != place:
                expected = f"another object than {sources[first]}"
                raise Failed(f"{sources[place]}: expected {expected}, got the same one", False)

    def optional(self, source: str, value: Any, *rows: Any) -> None:
        if value is not None:
            self.below().rows(source, value, rows)

    def each(self, source: str, value: Any, *bodies: Any) -> None:
        """The first item has a body of its own if it binds symbols."""
        if not issubclass(type(value), list | tuple | set | frozenset | dict):
            raise Failed(f"{source}: expected items to check, got {shown(value)}", False)
        inner = self.below()
        for place, (name, found) in enumerate(list(named_items(source, value))):
            inner.rows(name, found, bodies[-1 if place else 0])

    def any_of(self, source: str, value: Any, *options: Any) -> None:
        reasons = []
        for rows in options:
            try:
                return self.rows(source, value, rows)
            except Failed as failure:
                reasons.append(failure.args[0])
        raise Failed(f"{source}: no option holds ({'; '.join(reasons)})", False)

    def value(self, source: str, expected: str, text: str, it: Any, inputs: Any = None) -> Any:
        """The value of an expression, or only its truth if its `inputs` are wanted."""
        self.names["__value__"] = it
        try:
            found = evaluated(text, self.names, inputs)
            return found if inputs is None else bool(found)
        except Exception as error:
            got = shown_error(type(error), error.args)
        raise Failed(f"{source}: expected {expected}, got {got}", False)


def kind_of(value: Any) -> str:
    return type_name(type(value))


def typed(value: Any) -> str:
    return f"{shown(value)} of type {kind_of(value)}"


def evaluated(text: str, names: dict[str, Any], inputs: dict[str, str] | None) -> Any:
    """An expression's value, as a spec means it. `inputs` gets the values that went into it."""

    def note(source: str, value: Any) -> Any:
        if inputs is not None and not callable(value):
            inputs[source] = f"{source} = {shown(value)}"
        return value

    return eval(spec_code(text, inputs is not None), names | {"<helpers>": (item, note)})


def compile_expression(text: str, notes_inputs: bool) -> Any:
    """Its subscripts go through the first of the `<helpers>`, and its inputs through the second."""
    import ast

    def call(function: int, *arguments: ast.expr) -> ast.expr:
        helpers = ast.Name("<helpers>", ast.Load())
        return ast.Call(
            ast.Subscript(helpers, ast.Constant(function), ast.Load()), [*arguments], []
        )

    def rewritten(tree: Any, is_noted: bool) -> Any:
        if not isinstance(tree, ast.AST):
            return [rewritten(part, is_noted) for part in tree] if type(tree) is list else tree
        is_input = isinstance(tree, ast.Name | ast.Attribute | ast.Subscript | ast.Call)
        source = ast.unparse(tree) if is_input and is_noted else None
        for field, part in ast.iter_fields(tree):
            setattr(tree, field, rewritten(part, is_noted and not is_input))
        if isinstance(tree, ast.Subscript):
            tree = call(0, tree.value, tree.slice)
        return call(1, ast.Constant(source), tree) if source else tree

    tree = ast.fix_missing_locations(rewritten(ast.parse(text, mode="eval"), notes_inputs))
    return compile(tree, "<guardgen>", "eval")


spec_code: Any = functools.lru_cache(1024)(compile_expression)
row_code: Any = functools.lru_cache(1024)(lambda text: compile(text, "<guardgen>", "eval"))
