"""Random values, small changes to them, and a log of the user code that they run."""

import collections
import copy
import enum
import itertools
import types

import numpy as np

READS = []  # attributes, subscripts and calls, which one call of a guard may not repeat
HOOKS = []  # `==`, `len` and the like, which it may
RAISES = "raises"  # a Spy raises ValueError instead of giving this
NAMES = ["a", "b", "c"]
INTS = [0, 1, 2, 3, 4, 5, 8, -1, 2**62, 2**63, -(2**63), 2**70]
WORDS = ["a", "b", "c", "d", "e", "f", "é", "", RAISES]
FAMILIES = [INTS, INTS, WORDS, [None, True, False]]
FAMILIES += [[0.0, -0.0, 1.0, float("nan"), b"a", 1j]]
DTYPES = ["float32", "float64", "int8", "int64", "bool", "object"]


class Spy:
    """Gives its fields as attributes and as items, and logs all that is asked of it."""

    def __init__(self, fields):
        self.fields = fields

    def _read(self, how, key, absent):
        READS.append((id(self), how, key))
        if key not in self.fields:
            raise absent(key)
        if self.fields[key] is RAISES:
            raise ValueError(key)
        return self.fields[key]

    def _hook(self, name, answer):
        HOOKS.append((id(self), name))
        return answer

    a, b, c = (property(lambda s, n=name: s._read(".", n, AttributeError)) for name in NAMES)

    def __getitem__(self, key):
        return self._read("[]", key if type(key) is str else "?", KeyError)

    def __len__(self):
        return self._hook("len", len(self.fields))

    def __bool__(self):
        return self._hook("bool", "a" in self.fields)

    def __contains__(self, key):
        return self._hook("in", key in NAMES and key in self.fields)

    def __repr__(self):
        return self._hook("repr", f"Spy({list(self.fields)})")


class Loud(int):
    """An int that no fast path may take for one, and that logs its arithmetic."""

    __hash__ = int.__hash__


def _logged(name):
    def method(self, *args):
        HOOKS.append((id(self), name))
        return getattr(int, name)(self, *args)

    return method


for _name in ["eq", "ne", "lt", "gt", "le", "ge", "add", "radd", "mul", "mod", "bool", "neg"]:
    setattr(Loud, f"__{_name}__", _logged(f"__{_name}__"))


class Record:
    """An ordinary instance."""

    def __init__(self, fields):
        vars(self).update(fields)


class Marker:
    """An operand of `is`."""

    def __deepcopy__(self, memo):
        return self


def small(value):
    READS.append((id(value) if type(value) is Spy else type(value), "()", "small"))
    return value < 3


MARKER = Marker()
KINDS = {f"Kind{n}": type(f"Kind{n}", (Marker,), {}) for n in range(14)}
Color, Step = (enum.Enum(name, [f"M{n}" for n in range(14)]) for name in ("Color", "Step"))
Word = enum.Enum("Word", {f"M{n}": f"m{n}" for n in range(14)}, type=str)
PAIRS = [(n % 4, word) for n, word in enumerate(WORDS)]
FAMILIES += [[*Color], [*Step], [*Word]]
EXTERNS = {"Spy": Spy, "Loud": Loud, "Marker": Marker, "marker": MARKER, "small": small}
EXTERNS |= {"Record": Record, "Color": Color, "Step": Step, "Word": Word, **KINDS}


def atom(rng):
    return rng.choice(rng.choice(FAMILIES[:5]))


def array(rng, shape=None):
    shape = shape or [rng.randrange(4) for _ in range(rng.randrange(4))]
    dtype = rng.choice(DTYPES)
    layouts = [np.zeros(shape, dtype), np.zeros(shape, dtype, order="F")]
    chosen = rng.choice([*layouts, np.zeros([*shape, 2], dtype)[..., 1]])
    chosen.flags.writeable = rng.random() < 0.8
    return chosen


def value(rng, depth=2):
    def items():
        return [value(rng, depth - 1) for _ in range(rng.randrange(4))]

    def fields():
        return dict(zip(rng.sample(NAMES, 3), items(), strict=False))

    leaves = [lambda: atom(rng)] * 6
    leaves += [lambda: array(rng), lambda: array(rng), lambda: Loud(rng.randrange(3))]
    leaves += [lambda: rng.choice(PAIRS)]
    leaves += [lambda: MARKER, lambda: {rng.choice(INTS) for _ in range(rng.randrange(3))}]
    branches = [items, lambda: tuple(items()), fields, lambda: types.SimpleNamespace(**fields())]
    branches += [lambda: Spy(fields())] * 3 + [lambda: collections.defaultdict(int, fields())]
    return rng.choice(branches if rng.random() < 0.3 * depth else leaves)()


def model(rng, depth=2):
    """A value with enough parts for its checks to become subtrees. Few of them run user code."""
    items = [model(rng, depth - 1) if depth else value(rng, 0) for _ in range(rng.randint(2, 3))]
    fields = dict(zip(NAMES, items, strict=False))
    kinds = [items, tuple(items), fields, types.SimpleNamespace(**fields), Record(fields)]
    return Spy(fields) if rng.random() < 0.07 else rng.choice(kinds)


def series(rng):
    """Like values, mostly all different, for entries that a table can tell apart."""
    by_shape = [np.zeros((rows, 2), "float32") for rows in range(8)]
    by_dtype = [np.zeros(2, dtype) for dtype in DTYPES[:-1]]
    by_parts = [
        [(pair, [None]) for pair in PAIRS],
        [dict(zip("ab", p, strict=True)) for p in PAIRS],
    ]
    by_object = [[*Color], [*Step], [*Word], [kind() for kind in KINDS.values()]]
    by_constant = [INTS[:8], INTS, WORDS, WORDS[:2], by_shape, by_dtype]
    values = rng.choice(by_constant * 2 + by_parts + by_object)
    return itertools.cycle(rng.sample(values, len(values)))


def store_of(owner):
    """The list, tuple or dict that holds a value's parts."""
    if type(owner) is Spy:
        return owner.fields
    if type(owner) in (types.SimpleNamespace, Record):
        return vars(owner)
    return owner if isinstance(owner, list | tuple | dict) else ()


def parts(owner):
    """Each part of a value: the text that continues a source to it, and its key in the store."""
    store = store_of(owner)
    keys = list(store) if isinstance(store, dict) else range(len(store))
    return [(f"[{key!r}]" if store is owner else f".{key}", key) for key in keys]


def sources(text, owner):
    """The value and everything inside it, each with a source that reads it."""
    yield text, owner
    for suffix, key in parts(owner):
        yield from sources(text + suffix, store_of(owner)[key])


def near(rng, old):
    """Usually a value of the same kind."""
    if rng.random() < 0.2:
        return value(rng, 1)
    if type(old) is np.ndarray:
        return array(rng, [rng.choice([size, size, size + 1]) for size in old.shape])
    if type(old) is int and old in (0, 1) and rng.random() < 0.3:
        return rng.choice([bool, float, Loud])(old)
    families = [family for family in FAMILIES if type(old) in map(type, family)]
    return rng.choice(families[0]) if families else value(rng, 1)


def slots(args):
    """Every store and key at which the arguments can be changed in place."""
    owners = [owner for _, owner in sources("", args) if type(owner) is not tuple]
    return [(store_of(owner), key) for owner in owners for _, key in parts(owner)]


def snapshot(args):
    """A function that undoes all later changes, in place."""
    copies = [(store, copy.copy(store)) for store, _ in slots(args)]

    def restore():
        for store, items in copies:
            store.clear()
            (store.extend if isinstance(store, list) else store.update)(items)

    return restore


def mutate(rng, args):
    store, key = rng.choice(slots(args))
    if store is args or rng.random() < 0.8:
        store[key] = near(rng, store[key])
    elif rng.random() < 0.5:
        del store[key]
    elif isinstance(store, list):
        store.append(atom(rng))
    else:
        store[key] = store.pop(key)  # the same items in another order
