"""Models made of parts, and guards for them that are large enough to be witnessed."""

import functools
import textwrap
import types

import ways
from model_parts import NAMES, PARTS, Point, Token

import guardgen
from guardgen.build.cache import load_extension
from guardgen.emit import generate

PADDING = "{" + ", ".join(f"'[{place}]': {{is: null}}" for place in range(8)) + "}"
"""Checks of a list of eight Nones. With them, an object has enough reads for a witness."""

LONGEST_WAIT = 1100  # the calls after which even a witness that keeps failing is recorded again


def sources_of(spec):
    return generate(spec, module="guards", backend="c", origin="guards.yaml")


class Catalogue:
    """A spec for models of these parts: a frame for each, and `whole`, with several entries."""

    def __init__(self, parts, imports, **names):
        self.parts, self.imports, self.names = parts, imports, NAMES | names

    @functools.cached_property
    def spec(self):
        def guards(names):
            nested = "".join(f"\n  .{name}: *{name}" for name in names)
            for name in names:
                sources = self.parts[name].sources
                nested += "".join("\n " + text.replace("(x", f"(model.{name}") for text in sources)
            return textwrap.indent(f"guards:\n model:\n  .padding: {PADDING}{nested}", " " * 4)

        text = f"imports: {self.imports}\nexterns: [Token, Point, tokens]\n"
        for name, part in self.parts.items():
            checks = textwrap.indent(textwrap.dedent(part.checks).strip(), "  ")
            text += f"x-{name}: &{name}\n{checks}\n"
        names = list(self.parts)
        text += "frames:\n"
        for name in names:
            text += f" {name}:\n    signature: (model)\n{guards([name])}\n"
        text += " whole:\n  signature: (model)\n  entries:\n"
        for chosen in (names, names[::2], names[1::2], []):
            text += f"  -\n{guards(chosen)}\n"
        return guardgen.loads(text)

    @functools.cached_property
    def sources(self):
        return sources_of(self.spec)

    @functools.cached_property
    def module(self):
        return load_extension(self.sources)

    def changes(self):
        """Each part's name with each change to it, and whether its checks hold afterwards."""
        for name, part in self.parts.items():
            yield from ((name, change, False) for change in part.breaking)
            yield from ((name, change, True) for change in part.harmless)


class World:
    """The externs of one catalogue, the evaluator for them, and each module bound to them."""

    def __init__(self, catalogue, *modules):
        self.catalogue = catalogue
        self.externs = {"Token": Token, "Point": Point, "tokens": [Token()]}
        self.bound = [module.bind(**self.externs) for module in modules or [catalogue.module]]

    @functools.cached_property
    def oracle(self):
        return ways.evaluated(self.catalogue.spec, self.externs)

    def answers(self, frame, model):
        return [getattr(guards, frame)(model.root) for guards in self.bound]

    def warm(self, frame, model, calls):
        """The answers that some calls gave, with a tick of the model between two."""
        answers = set()
        for _ in range(calls):
            answers.update(self.answers(frame, model))
            model.tick()
        return answers


class Model:
    """`root` has an attribute for each part that has been built."""

    def __init__(self, world, names):
        self.root, self._world, self._scopes = types.SimpleNamespace(padding=[None] * 8), world, {}
        for name in names:
            self.build(name)

    def build(self, name):
        catalogue = self._world.catalogue
        self._scopes[name] = scope = catalogue.names | self._world.externs
        exec(_compiled(catalogue.parts[name].setup), scope)
        setattr(self.root, name, scope["x"])

    def change(self, name, statement):
        exec(_compiled(statement), self._scopes[name])

    def tick(self):
        for scope in self._scopes.values():
            if "tick" in scope:
                try:
                    scope["tick"]()
                except Exception:  # a change has removed what it counts in
                    del scope["tick"]


@functools.cache
def _compiled(statements):
    return compile(textwrap.dedent(statements), "<part>", "exec")


def answers_around(catalogue, name, change, *modules):
    """The answers of a part's frame as it is warmed, right after a change, and from then on."""
    world = World(catalogue, *modules)
    model = Model(world, [name])
    before = world.warm(name, model, 12)
    model.change(name, change)
    return before, set(world.answers(name, model)), world.warm(name, model, 12)


PLAIN = Catalogue(PARTS, ["numpy as np"])
