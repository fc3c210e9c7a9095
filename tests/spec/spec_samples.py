"""Spec texts and helpers that the front end's tests share."""

import re
import textwrap
from pathlib import Path

import pytest

from guardgen.errors import SpecError
from guardgen.spec.load import loads

REFERENCE = (Path(__file__).parents[2] / "docs" / "spec.md").read_text(encoding="utf-8")

EVERYTHING = """\
version: 1
imports: [numpy as np, os.path, os]
externs: [model, G]
x-small: &small {type: int, in: [1, 2]}
frames:
  größe:
    signature: (x, y, /, n=1, *rest, mode="é", **options)
    guards:
      x:
        numpy: {dtype: [float32, bool], shape: [rows, ..., _], strides: [-1, ...], aligned: 16}
      y:
        isinstance: (int, os.PathLike)
        torch: {device: "cuda:0", contiguous: true, requires_grad: false, shape: [2 * rows]}
      y.a: {paddle: {mesh: [[0, 1], [2, 3]], placements: [shard(1), partial(sum)], dtype: bool}}
      y.b: {mindspore: {allocated: false, dtype: [float16, qint4x2]}}
      n: *small
    distinct: [x, y]
    entries:
      - name: naïve 😀
        guards:
          options:
            keys: [a, b]
            '["a"]': {is: model, is_not: null, truthy: true}
            .get("b"): {equals: {k: [1.5, null, "x y"]}, repr: "{'k': 1}"}
        where:
          - rows % 8 == 0 and G["RATE"] > 0
      - guards:
          rest:
            len: count
            each: {any_of: [{has_attr: [a]}, {no_attr: [b], array: {dtype: f32}}]}
          mode: {all_of: [{contains: [é], lacks: [z]}, {contains: [e]}]}
        entries:
          - where: [count > n]
          - {}
  keyed:
    signature: (x, bias=None)
    raises: np.exceptions.AxisError
    message: 'it''s "{x}": $5 # é'
    guards:
      x: {len: n, message: "no {n}"}
      bias: {optional: true, each: {len: m}}
    where: {holds: n > 0, message: "{{n}} is {n}"}
    returns: (n, bias is None)
    entries:
      - for: {dtype: [float16, int8], flag: [true], body: [{len: 2}]}
        name: a_$dtype
        guards:
          x: {numpy: {dtype: $dtype, contiguous: $flag}}
          x.shape: $body
        returns: $dtype
      - {}
"""

SAMPLES = [EVERYTHING, *re.findall(r"```yaml\n(.*?)```", REFERENCE, re.DOTALL)]

CHECKS_LINE = 8


def with_checks(checks):
    """A spec in which `checks` apply to `x`, and start on CHECKS_LINE."""
    return (
        "imports: [numpy as np]\nexterns: [table]\nframes:\n  f:\n    signature: (x, n)\n"
        f"    guards:\n      x:\n{textwrap.indent(checks, ' ' * 8)}\n"
    )


def with_body(body):
    """A spec in which `body` follows the signature, from line 4."""
    return f"frames:\n  f:\n    signature: (x, y)\n{textwrap.indent(body, ' ' * 4)}\n"


def checks_of(checks):
    return loads(with_checks(checks)).frames[0].root.guards[0].checks


def problems_of(text):
    with pytest.raises(SpecError) as caught:
        loads(text)
    return caught.value.problems


def assert_refused(text, line, words, hint=""):
    """There is one problem and no more, on this line and with these words."""
    [problem] = problems_of(text)
    assert words in problem.message
    assert hint in problem.hint
    assert problem.at.line == line
