"""Read a spec from YAML. Nothing that the spec names is imported or run."""

from __future__ import annotations

import os

from guardgen.errors import Problem, SpecError
from guardgen.gc_pause import collector_paused
from guardgen.spec import limits
from guardgen.spec.model import Spec
from guardgen.spec.read.compose import compose
from guardgen.spec.read.module import read_spec
from guardgen.spec.read.reader import Reader
from guardgen.spec.read.source import Source


def load(path: str | os.PathLike[str]) -> Spec:
    """Read a spec file, or raise SpecError with everything that is wrong with it."""
    name = os.fspath(path)
    try:
        with open(name, "rb") as file:
            content = file.read(limits.FILE_SIZE + 1)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise SpecError([Problem(f"{name}: cannot read the spec: {reason}")]) from None
    return loads(content, name)


@collector_paused()
def loads(text: str | bytes, name: str = "<string>") -> Spec:
    """Read a spec from text. `name` stands for the file in positions and messages."""
    source = Source.decode(name, text)
    reader = Reader(source)
    try:
        spec = reader.attempt(read_spec, compose(source), reader)
    except RecursionError:
        raise source.error("the spec is nested too deeply for Python's stack", 0, 0) from None
    reader.finish()
    assert spec is not None
    return spec
