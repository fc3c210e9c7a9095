"""The definitions in guardgen.runtime, as the shared files that stand-alone modules use."""

import ast
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from guardgen import runtime
from guardgen.build.digest import digest
from guardgen.emit.templates import template


@dataclass(frozen=True, eq=False)
class Helper:
    name: str
    module: str
    source: str
    tree: ast.stmt
    modules: frozenset[str]  # the standard ones that its file imports

    @cached_property
    def names(self) -> frozenset[str]:
        """Every name that it mentions."""
        return frozenset(node.id for node in ast.walk(self.tree) if type(node) is ast.Name)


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
                    module = f"{runtime.__name__}.{path.stem}"
                    found[name] = Helper(name, module, source, node, frozenset(modules))
    return found


def with_dependencies(names: Iterable[str]) -> list[Helper]:
    needed, pending = set(), list(names)
    while pending:
        if (name := pending.pop()) not in needed:
            needed.add(name)
            pending += helpers()[name].names & helpers().keys()
    return [helper for name, helper in helpers().items() if name in needed]


def common() -> list[Helper]:
    """Those that every extension has."""
    return with_dependencies(["surface", "Misses"])


@cache
def version() -> str:
    """Changes whenever a helper does."""
    return digest("".join(helper.source for helper in helpers().values()).encode())[:12]


@cache
def shared_file(name: str) -> str:
    """Every helper: in a Python module, or in a C header as text to build into an extension."""
    imports = sorted({module for helper in helpers().values() for module in helper.modules})
    return template(name).render(
        helpers=helpers().values(), common=common, imports=imports, version=version()
    )
