"""Random frames. Each is written to describe sample arguments, so that hits are common."""

import copy
import enum
import json
import random
import warnings
from dataclasses import dataclass

import numpy as np
import samples
import ways

PARAMETERS = ["x", "y", "z"]
SIGNATURE = f"({', '.join(PARAMETERS)})"
HEADER = ["imports: [collections, types, numpy as np]", f"externs: {[*samples.EXTERNS]}", "frames:"]
SYMBOLS = ["_n", "_m", "_k"]
OPERATORS = ["+", "-", "*", "//", "%", "&", "|"]
COMPARISONS = ["<", "<=", "==", "!=", ">", ">="]
FIELDS = ["dtype", "shape", "strides", "contiguous", "writeable", "aligned"]
PREFIXES = {"ndarray": "np.", "SimpleNamespace": "types.", "defaultdict": "collections."}


@dataclass(frozen=True)
class Scenario:
    """One frame and the calls to make, all following from a seed and from sizes that shrink."""

    seed: int
    entries: int
    depth: int
    checks: int
    has_model: bool = False  # whether the first argument is large, and checked all over
    has_results: bool = False  # with `returns`, and also `optional`, `message` and `for`

    def write(self):
        """The frame's tree as YAML, and arguments that some of its entries describe."""
        rng, described = random.Random(self.seed), []
        args = [samples.value(rng) for _ in PARAMETERS]
        if self.has_model:
            args[0] = samples.model(rng)
        lines = self._node(rng, rng.random(), args, {}, self.depth, described)
        return [f"signature: {SIGNATURE}", *lines], described

    def calls(self, described):
        """Each set of arguments, then the same objects after each of a few changes, then undone."""
        rng = random.Random(self.seed)
        for args in rng.sample(described, min(len(described), 16)):
            restore = samples.snapshot(args)
            for _ in range(10 if self.has_model else 3):
                yield args
                for _ in range(rng.randint(1, 4)):
                    samples.mutate(rng, args)
                    yield args
                restore()

    def _node(self, rng, style, args, symbols, depth, described):
        writer = Writer(random.Random(style), args, dict(symbols), self.has_results)
        if depth == 0:
            described.append(args)
            lines = writer.node(self.checks, self.has_model)
            return lines + writer.result(may_repeat=self.depth > 0) if self.has_results else lines
        lines = [*(writer.node(1) if rng.random() < 0.6 else ["guards:", "  z: {}"]), "entries:"]
        # Siblings of one style, for arguments that differ in a place or two, differ in constants.
        style, slots = rng.random(), range(len(samples.slots(args)))
        columns = {rng.choice(slots): samples.series(rng) for _ in range(rng.randint(1, 2))}
        irregular = rng.choice([0, 0.1, 0.7])
        for _ in range(rng.randint(1 + self.entries // 2, 1 + self.entries)):
            variant, changed = copy.deepcopy(args), []
            places = samples.slots(variant)
            for place, series in columns.items():
                store, key = places[place]
                regular = rng.random() >= irregular
                store[key] = (
                    copy.deepcopy(next(series)) if regular else samples.near(rng, store[key])
                )
                changed.append((store, key))
            if rng.random() < irregular:
                samples.mutate(rng, variant)
            own = rng.random() if rng.random() < irregular else style
            below = depth - 1 if rng.random() < 1 / self.entries else 0
            first, *rest = self._node(rng, own, variant, writer.symbols, below, described)
            pins = [] if rng.random() < irregular / 2 else pinned(variant, changed)
            lines += [f"- {first}", *(f"  {line}" for line in [*pins, *rest])]
        return lines


def pinned(args, changed):
    """Guards that tell the changed values from most others, spelled so as to repeat no key."""
    for text, owner in [("", args), *all_sources(args)]:
        for suffix, key in samples.parts(owner):
            if any(store is samples.store_of(owner) and key == at for store, at in changed):
                source = text + suffix if text else PARAMETERS[key]
                yield f"  {json.dumps(f'({source})')}: {pin_of(samples.store_of(owner)[key])}"


def holds(source, checks, args):
    frame = {"signature": json.dumps(SIGNATURE), "guards": mapping({source: checks})}
    text = "\n".join([*HEADER, f"  f: {mapping(frame)}"])
    return ways.build("evaluator", text, **samples.EXTERNS).f(*args) == 0


def pin_of(value):
    if type(value) is np.ndarray:
        fields = {"dtype": value.dtype.name, "shape": json.dumps(value.shape)}
        return mapping({"numpy": mapping(fields)})
    if isinstance(value, enum.Enum):
        member = f"{type(value).__name__}.{value.name}"
        return mapping(
            {"is": member} if type(value) is samples.Step else {"equals": f"!py {member}"}
        )
    data = data_of(value)
    return mapping({"equals": data} if data else {"type": json.dumps(type_of(value))})


def all_sources(args):
    return [
        pair for n, arg in zip(PARAMETERS, args, strict=True) for pair in samples.sources(n, arg)
    ]


def python_of(value):
    """An expression for the value, if it is plain data."""
    plain = (int, float, complex, bool, str, bytes, type(None), list, tuple, dict, set)
    if all(type(part) in plain for _, part in samples.sources("", value)):
        return repr(value).replace("nan", "float('nan')")
    return None


def data_of(value):
    text = python_of(value)
    return text and f"!py {json.dumps(text)}"


def type_of(value):
    name = type(value).__name__
    return "type(None)" if value is None else PREFIXES.get(name, "") + name


def mapping(pairs):
    return f"{{{', '.join(f'{json.dumps(key)}: {text}' for key, text in pairs.items())}}}"


def listing(texts):
    return f"[{', '.join(texts)}]"


@dataclass
class Writer:
    """Writes one node that, mostly, holds for the arguments."""

    rng: random.Random
    args: list
    symbols: dict
    has_shorthands: bool = False

    def node(self, count, has_model=False):
        rng, sources = self.rng, all_sources(self.args)
        guards = self.all_over(PARAMETERS[0], self.args[0]) if has_model else {}
        for _ in range(rng.randint(1, count)):
            text, value = sources[int(rng.random() * len(sources))]
            if text not in guards:
                guards[text] = self.checks(value, binds=True)
        lines = ["guards:", *(f"  {json.dumps(text)}: {checks}" for text, checks in guards.items())]
        if rng.random() < 0.1:
            chosen = rng.sample(sources, rng.randint(2, 3))
            lines.append(f"distinct: {json.dumps([text for text, _ in chosen])}")
        if rng.random() < 0.4:
            lines.append(f"where: {json.dumps([self.condition(sources)])}")
        return lines

    def result(self, may_repeat):
        rng, sources = self.rng, all_sources(self.args)
        keys = [text for text, found in sources if python_of(found)] or ["None"]
        forms = [lambda: rng.choice([*keys, *self.symbols, "1"]), lambda: self.condition(sources)]
        parts = [rng.choice(forms)() for _ in range(rng.randint(1, 4))]
        if rng.random() < 0.3:
            return [f"returns: {json.dumps(parts[0])}"]
        lines = []
        if may_repeat and rng.random() < 0.3:
            lines, parts = ["for: {divisor: [0, 2.0, -1]}"], ["2 // $divisor", *parts]
        return [*lines, "returns: " + json.dumps(f"({', '.join(parts)},)")]

    def all_over(self, root, model):
        """Guards for most parts of a value. So many only hold together if each is tried first."""
        guards, writer = {}, Writer(self.rng, self.args, symbols={})
        for text, value in samples.sources(root, model):
            checks = writer.checks(value, binds=False, depth=self.rng.randrange(2))
            if self.rng.random() < 0.8 and holds(text, checks, self.args):
                guards[text] = checks
        return guards

    def checks(self, value, binds, depth=2):
        rng, written = self.rng, {}
        if rng.random() < 0.02:
            value = samples.value(rng, 1)
        if self.has_shorthands and rng.random() < 0.2:
            written["optional"], binds = "true", False
            value = samples.value(rng, 1) if value is None else value
        if self.has_shorthands and rng.random() < 0.1:
            written["message"] = '"not {y}"'
        for _ in range(rng.randint(0, 3)):
            key, write = rng.choice(self._choices(value, binds, depth))
            if key not in written:
                written[key] = write()
        return mapping(written)

    def _choices(self, value, binds, depth):
        """The checks that suit the value, each with a function that writes its operand."""
        rng, kind, store = self.rng, type(value), samples.store_of(value)
        parts = samples.parts(value)
        choices = [
            ("type", lambda: json.dumps(type_of(value))),
            (
                "isinstance",
                lambda: json.dumps(rng.choice(["{}", "({}, int)"]).format(type_of(value))),
            ),
            ("is_not", lambda: "marker" if value is None else "None"),
        ]
        if value is None or kind in (bool, samples.Marker):
            choices += [("is", lambda: "marker" if kind is samples.Marker else str(value))] * 2
        if data := data_of(value):
            many = {tuple: samples.PAIRS[1:], int: range(2, 40), float: np.arange(1, 40.0).tolist()}
            others = [samples.atom(rng) for _ in range(rng.randrange(6))]
            others = [*map(data_of, [*others, *many.get(kind, [])[: rng.choice([0, 40])]])]
            choices += [("equals", lambda: data)] * 3
            choices += [("in", lambda: listing(dict.fromkeys([*others, data])))]
        if kind is not np.ndarray:
            choices += [("truthy", lambda: json.dumps(bool(value)))]
        if kind in (int, str, samples.Spy):
            choices += [("repr", lambda: json.dumps(repr(value)))]
        if isinstance(value, list | tuple | dict | set | str | samples.Spy):
            choices += [("len", lambda: self.size(len(value), binds))] * 2
            choices += [("lacks", lambda: rng.choice(["[zz]", "[a]"]))]
        if isinstance(store, dict):
            absent = [name for name in samples.NAMES if name not in store]
            if store is value:
                choices += [("keys", lambda: listing(store))]
            if store and (store is value or kind is samples.Spy):
                choices += [("contains", lambda: listing(list(store)[:2]))]
            if store and store is not value:
                choices += [("has_attr", lambda: listing(list(store)[:2]))]
            if absent:
                choices += [("no_attr", lambda: listing(absent))]
        if kind is np.ndarray:
            choices += [("numpy", lambda: self.fields(value, binds))] * 6
            choices += [("array", lambda: self.fields(value, binds, ["dtype", "shape"]))]
        if depth:
            choices += [("any_of", lambda: self.options(value, depth - 1))]
            for suffix, key in parts:
                choices += [(suffix, lambda key=key: self.checks(store[key], binds, depth - 1))] * 2
            if store is value or kind is set:
                item = store[parts[0][1]] if parts else 0
                choices += [("each", lambda: self.checks(item, False, depth - 1))] * 2
                if self.has_shorthands and binds:
                    choices += [("each", lambda: f"{{len: _item_{rng.getrandbits(32)}}}")] * 2
        return choices

    def options(self, value, depth):
        values = self.rng.sample([value, samples.value(self.rng, 1), samples.atom(self.rng)], 3)
        return listing(self.checks(each, False, depth) for each in values)

    def fields(self, array, binds, names=FIELDS):
        rng = self.rng
        writers = {
            "dtype": lambda: listing(
                {array.dtype.name: 0, rng.choice([array.dtype.name, "int8"]): 0}
            ),
            "shape": lambda: self.sizes(array.shape, binds),
            "strides": lambda: self.sizes([n // array.itemsize for n in array.strides], binds),
            "contiguous": lambda: json.dumps(array.flags.c_contiguous),
            "writeable": lambda: json.dumps(array.flags.writeable),
            "aligned": lambda: rng.choice(["2", "8", "16"]),
        }
        chosen = rng.sample(names, rng.randint(1, min(3, len(names))))
        return mapping({name: writers[name]() for name in chosen})

    def sizes(self, actual, binds):
        actual = list(actual)
        if self.rng.random() < 0.3:
            start = self.rng.randint(0, len(actual))
            actual[start : start + self.rng.randrange(3)] = [...]
        return listing("..." if size is ... else self.size(size, binds) for size in actual)

    def size(self, actual, binds):
        name, roll = self.rng.choice(SYMBOLS), self.rng.random()
        if roll < 0.5 and name in self.symbols:
            offset = actual - self.symbols[name]
            return json.dumps(f"{name} + {offset}") if offset else name
        if roll < 0.5 and binds:
            self.symbols[name] = actual
            return name
        if roll < 0.6:
            return "_"
        equal = [
            text for text, found in all_sources(self.args) if type(found) is int and found == actual
        ]
        return json.dumps(equal[0]) if equal and roll < 0.75 else str(actual)

    def condition(self, sources):
        """A random test, negated if that makes it hold."""
        rng = self.rng
        numbers = [text for text, found in sources if isinstance(found, int | float)]
        sized = [f"len({text})" for text, _ in sources[:2]]
        terms = [*self.symbols] * 3 + numbers * 2 + sized + [rng.choice(sources)[0]]

        def number(depth):
            if depth == 0 or rng.random() < 0.3:
                return rng.choice(terms) if rng.random() < 0.7 else f"({rng.choice(samples.INTS)})"
            left, right = number(depth - 1), number(depth - 1)
            forms = [f"({left} {operator} {right})" for operator in OPERATORS]
            forms += [f"(-{left})", f"({left} ** 2)", f"({left} << 2)", f"({left} or {right})"]
            return rng.choice([*forms, f"({left} if {right} else 1)"])

        def test(depth):
            if depth and rng.random() < 0.4:
                return f"({test(depth - 1)} {rng.choice(['and', 'or'])} {test(depth - 1)})"
            term, compare = rng.choice(terms), rng.choice(COMPARISONS)
            forms = [f"{number(2)} {compare} {number(1)}"] * 4 + [f"0 <= {term} {compare} 4"]
            return rng.choice([*forms, term, f"small({term})", f"{term} in (1, 2)"])

        text = test(2)
        names = samples.EXTERNS | dict(zip(PARAMETERS, copy.deepcopy(self.args), strict=True))
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                return text if eval(text, names | self.symbols) else f"not ({text})"
        except Exception:
            return text


def write_spec(scenarios):
    """A spec with a frame for each scenario, and each frame's name with its calls."""
    lines, calls = list(HEADER), {}
    for place, scenario in enumerate(scenarios):
        tree, described = scenario.write()
        lines += [f"  f{place}:", *(f"    {line}" for line in tree)]
        calls[f"f{place}"] = scenario.calls(described)
    return "\n".join(lines), calls
