"""A model whose every hook can be set off, and a guard that reaches them all."""

import collections
import functools
import textwrap
import types

import numpy as np
from worlds import PADDING, sources_of

import guardgen
from guardgen.build.cache import load_extension

SPEC = f"""
    externs: [expected, Kind, predicate]
    x-padding: &padding {PADDING}
    x-plain: &plain
      .padding: *padding
      .method.__name__: {{equals: method}}
      .__class__.__dict__: {{contains: [method]}}
      .array: {{numpy: {{dtype: float32, shape: [2, 3]}}}}
      .table: {{equals: {{a: [1.5, text]}}}}
      .rows: {{each: {{'[0]': {{equals: 1000}}}}}}
    frames:
      check:
        signature: (x, mode=0, *rest, **options)
        guards:
          x.plain: *plain
        entries:
          - name: first
            guards:
              x.trap:
                len: n
                truthy: true
                contains: [a]
                no_attr: [absent]
                isinstance: Kind
                .made.made: {{.value: {{equals: 1}}}}
                .dynamic: {{equals: 1}}
                '[n]': {{type: int}}
                .padding: *padding
              x.items: {{each: {{.made.value: {{equals: 1}}}}}}
              x.values: {{each: {{.value: {{equals: 1}}}}}}
              x.members: {{each: {{.value: {{equals: 1}}}}}}
              x.compared: {{equals: !py expected}}
              x.ordered: {{keys: [a, b]}}
              x.colliding["a"]: {{len: 1}}
              x.items[0]: {{repr: trap}}
              x.foreign: {{array: {{dtype: trap, shape: [1]}}}}
              x.plain.array: {{numpy: {{shape: [_, "x.trap.value + 2"]}}}}
            distinct: [x.trap.made, "x.items[0].made", "x.items[1]"]
            where:
              - predicate(x.trap.made, key=[x.trap, {{x.trap}}, {{1:x.trap}}])
              - x.trap + 2**70 * n < 1 << 80
              - len(rest) + len(options) < 5 and int(mode) == 0
          - name: second
            guards:
              x.trap: {{.padding: *padding, .made.made.value: {{equals: 1}}}}
              x.items[-1]: {{any_of: [{{len: 5}}, {{.made.value: {{equals: 1}}}}]}}
              mode: {{in: [1, 2]}}
"""


class Fuse:
    """Runs `action` in the hook that is reached after `delay` others."""

    reached, delay, action = 0, None, None

    @classmethod
    def set(cls, delay=None, action=None):
        cls.reached, cls.delay, cls.action = 0, delay, action

    @classmethod
    def burn(cls, answer):
        cls.reached += 1
        if cls.reached - 1 == cls.delay:
            cls.action()
        return answer


class Trap:
    value = property(lambda self: Fuse.burn(1))
    made = property(lambda self: Fuse.burn(Temporary()))
    padding = (None,) * 8

    def __getattr__(self, name):
        if Fuse.burn(name) != "dynamic":
            raise AttributeError(name)
        return 1


class Temporary(Trap):
    def __del__(self):
        try:
            Fuse.burn(None)
        except BaseException:  # it would only be printed
            return


_HOOKS = {"len": 1000, "bool": True, "contains": True, "getitem": 1, "eq": True, "add": 1}
_HOOKS |= {"hash": hash("a"), "index": 1, "repr": "trap"}
for _name, _answer in _HOOKS.items():
    setattr(Trap, f"__{_name}__", lambda *_, answer=_answer: Fuse.burn(answer))


class Asking(type):
    def __instancecheck__(cls, value):
        return Fuse.burn(True)


class Plain:
    def __init__(self):
        self.padding, self.array = [None] * 8, np.zeros((2, 3), "float32")
        self.table, self.rows = {"a": [1.5, "text"]}, [[1000] for _ in range(40)]

    def method(self):
        return None


def compared():
    return [{Trap(): [Trap(), 1.5], 1: Trap()}, (Trap(), {Trap()})]


def model():
    """Only the model refers to its parts, so emptying it frees them."""
    return types.SimpleNamespace(
        plain=Plain(),
        trap=Trap(),
        items=[Trap(), Trap()],
        values={"p": Trap(), "q": Trap()},
        members={Trap()},
        compared=compared(),
        ordered=collections.OrderedDict(a=1, b=2),
        colliding={Trap(): [1]},
        foreign=types.SimpleNamespace(dtype=Trap(), shape=[Trap()]),
    )


def parts_of(value):
    """The value, and all that is stored in it."""
    inside = getattr(value, "__dict__", ()) if not isinstance(value, dict) else value
    inside = [*inside, *inside.values()] if inside else []
    if isinstance(value, list | tuple | set):
        inside = list(value)
    return [value, *(part for item in inside for part in parts_of(item))]


def empty(value):
    for part in parts_of(value):
        if isinstance(part, list | dict | set):
            part.clear()
        elif isinstance(part, np.ndarray):
            part.resize((0,), refcheck=False)
        elif hasattr(part, "__dict__"):
            part.__dict__.clear()


@functools.cache
def module():
    return load_extension(sources_of(guardgen.loads(textwrap.dedent(SPEC))))


def predicate(value, key):
    return Fuse.burn(True)


def bind(**externs):
    externs = {
        "expected": compared(),
        "Kind": Asking("Kind", (), {}),
        "predicate": predicate,
    } | externs
    return module().bind(**externs)


def dispatcher(guards):
    targets = {"first": lambda *_, **__: 0, "second": lambda *_, **__: 1}
    return guards.dispatch("check", targets, on_miss=lambda *_, **__: None)
