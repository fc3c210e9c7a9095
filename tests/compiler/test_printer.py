"""The lowered statements as text, after each back end's passes."""

import textwrap

import guardgen
from guardgen.emit import c, generate, python
from guardgen.lower.printer import printed

SPEC = guardgen.loads("""
frames:
  f:
    signature: (x, n)
    guards: {x.a: {optional: true, len: 2}}
    entries: [{for: {n: [1, 2, 3, 4]}, guards: {n: {equals: $n}}}]
""")


def after(monkeypatch, module, name, backend):
    run, texts = getattr(module, name), []

    def watched(*args, **kwargs):
        texts.append(printed(function := run(*args, **kwargs)))
        return function

    monkeypatch.setattr(module, name, watched)
    generate(SPEC, module="m", backend=backend, origin="m")
    return texts[-1]


def test_after_cleanup(monkeypatch):
    assert after(monkeypatch, c, "add_cleanup", "c") == textwrap.dedent("""\
        frame check_f(x, n):
          # x.a
          x_a = attr[a](x) else -> done
          if negation(among[NoneType](type_of(x_a))):
            # x.a
            x_a_length = length(x_a) else -> release_x_a
            test among[2](x_a_length) else -> release_x_a
          release x_a
          # n
          test among[int](type_of(n)) else -> done
          # look up entry_0 to entry_3
          found = switch exact[int](n) else -> done
            row (1,) -> 0
            row (2,) -> 1
            row (3,) -> 2
            row (4,) -> 3
          arm 0, 1, 2, 3:
            hit found
          done:
          return
        release_x_a: release x_a -> done""")


def test_after_structure(monkeypatch):
    assert after(monkeypatch, python, "structure", "python") == textwrap.dedent("""\
        frame f(x, n):
          try miss:
            x_a = attr[a](x)
            if negation(among[NoneType](type_of(x_a))):
              if negation(among[2](length(x_a))):
                miss
            if negation(among[int](type_of(n))):
              miss
            hit row[f table](exact[int](n))""")
