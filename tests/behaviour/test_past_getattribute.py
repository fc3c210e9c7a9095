"""`type(x)` and `object.__getattribute__(x, "__dict__")`, which C reads natively."""

import pytest

NAMES = "abcdefghijklmnopqrstuvwxyz"
ITEMS = ", ".join(f"""'["{name}"]': {{equals: 0}}""" for name in NAMES)
SPEC = f"""
frames:
  f:
    signature: (x)
    guards:
      type(x).limit: {{equals: 1}}
      object.__getattribute__(x, "__dict__"): {{{ITEMS}}}
"""


def secretive():
    class Secretive:
        limit = 1

        def __getattribute__(self, name):
            raise SystemExit

    x = Secretive()
    for name in NAMES:
        setattr(x, name, 0)
    return x


@pytest.mark.parametrize(
    "change",
    [
        lambda x: setattr(x, "m", 1),
        lambda x: setattr(x, "__dict__", {}),
        lambda x: setattr(type(x), "limit", 2),
        lambda x: setattr(x, "__class__", type("Other", (), {"limit": 2})),
    ],
)
def test_a_change_is_seen(build, change):
    f, x = build(SPEC).f, secretive()
    assert [f(x) for _ in range(5)] == [0] * 5
    change(x)
    assert f(x) is None


def test_a_value_without_a_dict_misses(build):
    assert build(SPEC).f(type("Slotted", (), {"limit": 1, "__slots__": ()})()) is None


def test_the_names_can_be_shadowed(build):
    f = build("frames: {f: {signature: '(type, x)', where: type(x) == 2}}").f
    assert (f(len, "ab"), f(len, "a")) == (0, None)


CLASS_SPEC = f"""
externs: [reader]
frames:
  f:
    signature: (x)
    guards:
      type(x): {{.__name__: {{equals: Secretive}}, .__getattribute__: {{is: reader}}}}
      object.__getattribute__(x, "__dict__"): {{{ITEMS}}}
"""


@pytest.mark.parametrize("name", ["__name__", "__getattribute__"])
def test_a_change_to_the_class_is_seen(build, name):
    x = secretive()
    reader = type(x).__getattribute__
    f = build(CLASS_SPEC, reader=reader).f
    assert [f(x) for _ in range(5)] == [0] * 5
    setattr(type(x), name, "other")
    assert f(x) is None
