"""The Jinja templates."""

import re
from functools import cache

import jinja2

from guardgen.emit.folders import TEMPLATES

_environment = jinja2.Environment(
    loader=jinja2.FileSystemLoader(TEMPLATES),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
    auto_reload=False,
)


def _nested(text: str) -> str:
    """The lines one level further in, without blank ones at either end."""
    return "\n".join([line and f"    {line}" for line in text.strip("\n").split("\n")])


def _one_line(text: str) -> str:
    """Any text, made safe for a comment in Python or C."""
    if not text.isprintable():
        text = text.encode("unicode_escape").decode()
    return text.replace("*/", "* /").replace("/*", "/ *").replace("??/", "?? /")


def _c_string(text: str) -> str:
    """Any text as a C string literal, in UTF-8."""
    escaped = re.sub(rb'[\\"]|(?<=\?)\?', rb"\\\g<0>", text.encode()).replace(b"\n", rb"\n")
    return '"' + re.sub(rb"[^ -~]", lambda byte: rb"\%03o" % byte[0][0], escaped).decode() + '"'


def _outdent_labels(text: str) -> str:
    return re.sub(
        r"(?m)^    ( *\w+:)$", lambda m: m[0] if "default:" in m[1].split() else m[1], text
    )


_environment.filters.update(
    nested=_nested, one_line=_one_line, c_string=_c_string, outdent_labels=_outdent_labels
)


def template(name: str) -> jinja2.Template:
    return _environment.get_template(name)


@cache
def macros(language: str) -> jinja2.Template:
    """All of a back end's macros as one template, so that each may call any other."""
    parts = (verbatim(f"{language}/{name}.jinja") for name in ("terms", "arrays", "statements"))
    return _environment.from_string("".join(parts))


@cache
def verbatim(name: str) -> str:
    """A file that is the same for every spec."""
    assert _environment.loader
    return _environment.loader.get_source(_environment, name)[0]
