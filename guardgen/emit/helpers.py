"""The definitions in guardgen.runtime, as text to copy into a stand-alone module."""

import ast
import re
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from guardgen import runtime

_WORDS = re.compile(r'#.*|"""(?s:.*?)"""|(?P<f>f)?"(?:[^"\\]|\\.)*"|(?<![\w.])(?P<name>\w+)')


class Helper(NamedTuple):
    name: str
    module: str
    source: str
    names: frozenset[str]  # every name that it mentions
    imports: frozenset[str]  # those of them that are standard modules

    def renamed(self, rename: Callable[[str], str]) -> str:
        """The source with its names replaced. Comments and strings stay as they are."""

        def replace(match: re.Match[str]) -> str:
            if match["f"]:
                return re.sub(r"\{.*?\}", lambda field: _WORDS.sub(replace, field[0]), match[0])
            return rename(match[0]) if match["name"] in self.names else match[0]

        return _WORDS.sub(replace, self.source)


@cache
def helpers() -> dict[str, Helper]:
    found = {}
    for path in sorted(Path(runtime.__file__).parent.glob("*.py")):
        text = path.read_text(encoding="utf-8")
        body, lines = ast.parse(text).body, text.splitlines()
        modules = {a.name for node in body if isinstance(node, ast.Import) for a in node.names}
        for node in body:
            match node:
                case ast.FunctionDef(name) | ast.ClassDef(name) | ast.AnnAssign(ast.Name(name)):
                    source = "\n".join(lines[node.lineno - 1 : node.end_lineno])
                    names = frozenset(
                        {name} | {n.id for n in ast.walk(node) if type(n) is ast.Name}
                    )
                    module = f"{runtime.__name__}.{path.stem}"
                    found[name] = Helper(name, module, source, names, names & modules)
    return found


def with_dependencies(names: Iterable[str]) -> list[Helper]:
    needed, pending = set(), list(names)
    while pending:
        if (name := pending.pop()) not in needed:
            needed.add(name)
            pending += helpers()[name].names & helpers().keys()
    return [helper for name, helper in helpers().items() if name in needed]
