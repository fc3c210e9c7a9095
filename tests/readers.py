"""The `build` fixture for tests of torch tensors, which C has more than one way to read."""

import dataclasses
import functools
import textwrap

import pytest
import ways

import guardgen
from guardgen.build.cache import load_extension
from guardgen.build.toolchain import as_portable
from guardgen.emit import generate


def portable(text, /, *, prelude="", **externs):
    spec = guardgen.loads(textwrap.dedent(text))
    sources = generate(spec, module="guards", backend="c", origin="guards.yaml")
    files = sources.files | {"guards.c": prelude + sources.files["guards.c"]}
    module = load_extension(as_portable(dataclasses.replace(sources, files=files)))
    return module.bind(**externs) if spec.externs else module


@pytest.fixture(scope="session", params=[*ways.WAYS, "c_portable"])
def build(request):
    is_portable = request.param == "c_portable"
    return portable if is_portable else functools.partial(ways.build, request.param)
