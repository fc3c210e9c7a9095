"""Arguments bind as they do for a Python function, which is the oracle here."""

import itertools

import pytest
from tables import guards_fixture

SIGNATURES = {
    "()": "()",
    "(a)": "(a,)",
    "(a, b)": "(a, b)",
    "(a, b=20, c=30)": "(a, b, c)",
    "(a, /)": "(a,)",
    "(a=10, /, b=20)": "(a, b)",
    "(*, a)": "(a,)",
    "(*, a=10, b)": "(a, b)",
    "(a, /, b, *, c=30)": "(a, b, c)",
    "(*rest)": "(rest,)",
    "(**named)": "(named,)",
    "(a, *rest, b=20)": "(a, rest, b)",
    "(a=10, /, **named)": "(a, named)",
    "(a, /, b=20, *rest, c, **named)": "(a, b, rest, c, named)",
    "(a=(1, 'x'), b=-1.5, c=len)": "(a, b, c)",
}
WIDE = [f"argument_{n}" for n in range(70)]
SEEN = []

guards = guards_fixture(
    "externs: [record]\nframes:\n"
    + "".join(
        f'  f{place}:\n    signature: "{signature}"\n    where: ["record({names}) is None"]\n'
        for place, (signature, names) in enumerate(SIGNATURES.items())
    )
    + f"""
  wide:
    signature: ({", ".join(WIDE)})
    guards: {{{", ".join(f"{name}: {{equals: {n}}}" for n, name in enumerate(WIDE))}}}
  unread:
    signature: (a, *rest, b, **named)
  awkward:
    signature: (self, int, type, Exception, item, equal, NULL, errno, default, größe)
    guards:
      self: {{len: 1, "[0]": {{equals: [0.5]}}}}
      int: {{equals: 1}}
    where: [type + Exception + item + equal + NULL + errno + default == größe]
  shared_default:
    signature: (a=[])
    where: [a.append(0) is None, len(a) == 2]
""",
    record=SEEN.append,
)


def calls():
    keywords = ["a", "b", "c", "rest", "other"]
    for count, size in itertools.product(range(5), range(4)):
        for names in itertools.permutations(keywords, size):
            yield tuple(range(count)), {name: name.upper() for name in names}


def outcome(function, args, kwargs):
    try:
        return repr(function(*args, **kwargs))
    except TypeError:
        return TypeError


@pytest.mark.parametrize("signature", SIGNATURES)
def test_binding(guards, signature):
    guard = getattr(guards, f"f{list(SIGNATURES).index(signature)}")
    python = eval(f"lambda {signature[1:-1]}: {SIGNATURES[signature]}")

    def bound(*args, **kwargs):
        assert guard(*args, **kwargs) == 0
        return SEEN.pop()

    for args, kwargs in calls():
        assert outcome(bound, args, kwargs) == outcome(python, args, kwargs), (args, kwargs)


def test_many_parameters_by_keywords_that_are_not_interned(guards):
    named = {f"argument_{n}": n for n in reversed(range(70))}
    assert [guards.wide(*range(70)), guards.wide(**named)] == [0, 0]
    assert guards.wide(**named | {"argument_69": 0}) is None
    del named["argument_66"]
    with pytest.raises(TypeError, match="argument_66"):
        guards.wide(**named)


def test_keyword_of_a_str_subclass(guards):
    class Text(str):
        pass

    assert guards.unread(**{Text("a"): 1, Text("b"): 2}) == 0


def test_unread_parameters_still_bind(guards):
    assert guards.unread(1, 2, b=3, c=4) == 0
    with pytest.raises(TypeError, match=r"unread\(\).*'b'"):
        guards.unread(1)
    with pytest.raises(TypeError, match="multiple values"):
        guards.unread(1, a=1, b=2)


def test_names_that_mean_something_to_python_or_c(guards):
    assert guards.awkward([[0.5]], 1, *[1] * 7, größe=7) == 0
    assert guards.awkward([[0.5]], 1, *[None] * 7, größe=7) is None


def test_default_is_evaluated_once(guards):
    assert [guards.shared_default() for _ in range(3)] == [None, 0, None]
