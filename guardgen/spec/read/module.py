"""Read the top level of a spec: what the generated module imports, is given and defines."""

from __future__ import annotations

import re

from guardgen.spec.model import RESERVED, VERSION, Frame, Import, Spec
from guardgen.spec.read.frames import read_frame
from guardgen.spec.read.reader import Reader, Refusal, mismatch, one_or_more, quote, text_of
from guardgen.spec.read.scope import EXTERN, IMPORT, Scope
from guardgen.spec.read.syntax import identifier
from guardgen.spec.read.values import Scalar, Value

_IMPORT = re.compile(r"(\S+)(?:\s+as\s+(\S+))?")


def read_spec(document: Value, reader: Reader) -> Spec:
    pairs = reader.pairs(document, "`imports`, `frames` and so on", "start with `frames:`")
    meant = [(key, value) for key, value in pairs if not key.text.startswith("x-")]
    for key, value in meant:
        if key.text == "version" and not reader.attempt(_is_known_version, value):
            return Spec(())  # the rest follows rules that are not known here
    fields = reader.fields(meant, ("version", "imports", "externs", "frames"))
    if fields.lacks("frames"):
        hint = "put each function's `signature` and `guards` under its name, under `frames:`"
        reader.refuse(document, Refusal("the spec has no `frames`", hint))
    module = _Module(reader)
    imports = fields.read("imports", module.imports) or ()
    externs = fields.read("externs", module.externs) or ()
    return Spec(fields.read("frames", module.frames) or (), imports, externs)


def _is_known_version(value: Value) -> bool:
    hint = f"this guardgen reads `version: {VERSION}`"
    if (version := text_of(value, "a version", hint)) != str(VERSION):
        raise Refusal(f"unknown version {quote(version)}", hint)
    return True


class _Module:
    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        self.declared: dict[str, str] = {}
        self.imported: set[Import] = set()
        self.packages: set[str] = set()  # as `import a.b` and `import a.c` both bind `a`
        self.frame_names: set[str] = set()

    def imports(self, value: Value) -> tuple[Import, ...]:
        return self.reader.each(self.one_import, one_or_more(value, "modules"))

    def externs(self, value: Value) -> tuple[str, ...]:
        return self.reader.each(self.extern, one_or_more(value, "names"))

    def frames(self, value: Value) -> tuple[Frame, ...]:
        frames = []
        unread = self.reader.unread
        for key, item in self.reader.pairs(value, "function names to frames"):
            self.reader.unread = set(unread)  # one frame's mistakes excuse nothing in the next
            name = self.reader.attempt(self.frame_name, key) or key.text
            scope = Scope(self.reader, self.declared)
            if frame := self.reader.attempt(read_frame, item, key, name, scope):
                frames.append(frame)
        return tuple(frames)

    def one_import(self, value: Value) -> Import:
        expected = "`module` or `module as name`"
        text = text_of(value, expected).strip()
        found = _IMPORT.fullmatch(text)
        if not found or "," in text or "" in found[1].split("."):
            raise mismatch(value, expected, _import_hint(text))
        module = ".".join(identifier(part, "a module") for part in found[1].split("."))
        new = Import(module, found[2] and identifier(found[2], IMPORT))
        if new.alias or new in self.imported or new.name not in self.packages:
            self.declare(new.name, IMPORT)
        self.imported.add(new)
        if not new.alias:
            self.packages.add(new.name)
        return new

    def extern(self, value: Value) -> str:
        name = identifier(text_of(value, "a name"), EXTERN)
        self.declare(name, EXTERN)
        return name

    def frame_name(self, key: Scalar) -> str:
        name = identifier(key.text, "a frame")
        if name.startswith("_"):
            raise Refusal("a frame's name cannot start with `_`", "such names are reserved")
        if name in self.frame_names:
            raise Refusal(f"`{name}` is already a frame", "Python reads the two names as one")
        self.require_free(name, "a frame")
        self.frame_names.add(name)
        return name

    def declare(self, name: str, kind: str) -> None:
        self.require_free(name, kind)
        self.declared[name] = kind

    def require_free(self, name: str, kind: str) -> None:
        if name in RESERVED:
            hint = "the generated module defines it: choose another name"
            raise Refusal(f"`{name}` is reserved, and cannot name {kind}", hint, name)
        if name in self.declared:
            message = f"`{name}` is already {self.declared[name]}"
            raise Refusal(message, "rename or remove one of them", name)


def _import_hint(text: str) -> str:
    if found := re.fullmatch(r"from\s+(\S+)\s+import\s+(\w+).*", text):
        return f"import `{found[1]}`, and write `{found[1]}.{found[2]}` where it is used"
    if text.startswith("import "):
        return f"write `{text.removeprefix('import ')}`"
    return "list several as [numpy as np, fractions]"
