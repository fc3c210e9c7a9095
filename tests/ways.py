"""Every way to turn a spec into guards. All of them must give the same answers."""

import functools
import linecache
import sys
import textwrap
import types
import warnings

import guardgen
from guardgen.build.cache import load_extension
from guardgen.emit import generate
from guardgen.evaluate.guards import evaluated_guards
from guardgen.evaluate.operands import Operands


def evaluated(spec, externs):
    return evaluated_guards(spec, Operands(spec, externs))


def in_process(backend, spec, externs):
    return guardgen.compile(spec, backend=backend, externs=externs)


def stand_alone(backend, spec, externs):
    sources = _generate(backend, spec)
    if backend == "c":
        module = load_extension(sources)
    else:
        if "guardgen_runtime" not in sys.modules:
            sys.modules["guardgen_runtime"] = _run(sources, "guardgen_runtime")
        module = _run(sources, "guards")
    return module.bind(**externs) if spec.externs else module


def _run(sources, name):
    module = types.ModuleType(name)
    text = sources.files[f"{name}.py"]
    file = f"<{name} {hash(text)}>"
    linecache.cache[file] = (len(text), None, text.splitlines(keepends=True), file)
    exec(compile(text, file, "exec"), vars(module))
    return module


@functools.lru_cache(maxsize=32)
def _generate(backend, spec):
    return generate(spec, module="guards", backend=backend, origin="guards.yaml")


WAYS = {
    "evaluator": evaluated,
    "python": functools.partial(in_process, "python"),
    "c": functools.partial(in_process, "c"),
    "python_module": functools.partial(stand_alone, "python"),
    "c_module": functools.partial(stand_alone, "c"),
}


def build(way, text, /, **externs):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", guardgen.UnreachableEntryWarning)
        return WAYS[way](guardgen.loads(textwrap.dedent(text)), externs)
