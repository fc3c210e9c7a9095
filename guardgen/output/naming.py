"""The module name that a spec's file name gives, and the names that cannot work."""

import keyword
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from guardgen.emit.sources import Sources
from guardgen.errors import BuildError
from guardgen.spec.model import Spec

# An import statement, in Python or in one of the string literals that carry Python in C.
_IMPORT = re.compile(r'^[ "]*(?:import (\w+)|from (\w+)[\w.]* import )', re.MULTILINE)


def module_name(path: Path, backend: str, earlier: Iterable[Path] = ()) -> str:
    """The name for a spec that is built into the same folder as the `earlier` ones."""
    name = _stem(path)
    if not name.isidentifier():
        raise _refusal(path, f"`{name}` is not a module name", "use letters, digits and `_`")
    if keyword.iskeyword(name):
        raise _refusal(path, f"`{name}` is a Python keyword, so it could not be imported")
    if name.startswith("__") and name.endswith("__"):
        raise _refusal(path, f"names like `{name}` are reserved by Python")
    if name.casefold().startswith("guardgen"):
        raise _refusal(path, "names that start with `guardgen` are reserved for shared files")
    if backend == "c" and not name.isascii():
        raise _refusal(path, f"the C back end needs an ASCII module name, not `{name}`")
    for other in earlier:
        if _stem(other).casefold() == name.casefold():  # as some file systems compare
            raise _refusal(path, f"{other} is also built as `{name}`", "or use two folders")
    return name


def refuse_shadowing(path: Path, spec: Spec, sources: Sources) -> None:
    """With its folder on `sys.path`, such a module would import itself."""
    imported = {item.module.partition(".")[0] for item in spec.imports} | sources.libraries
    for text in sources.files.values():
        imported.update(*_IMPORT.findall(text))
    if sources.module in imported:
        raise _refusal(
            path,
            f"the generated module imports `{sources.module}`, and would hide it",
            f"try {sources.module}_guards{path.suffix}",
        )


def _stem(path: Path) -> str:
    return unicodedata.normalize("NFKC", path.stem)  # as an import statement spells it


def _refusal(path: Path, problem: str, advice: str = "") -> BuildError:
    hint = "the module is named after the spec's file, so rename that"
    return BuildError(f"{path}: {problem}\n  hint: {hint}{advice and f' ({advice})'}")
