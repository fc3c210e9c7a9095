"""The parts of a model: a value, its checks, and everything that can happen to it.

Changes are statements, run among the names that the part's setup made. `reuse` frees an item and
puts a new object at its address.
"""

import collections
import enum
import textwrap
import types
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Part:
    setup: str  # makes `x`, and may define a `tick` that changes something unchecked
    checks: str
    breaking: list
    harmless: list
    sources: tuple = ()  # more guards, whose sources have `x` in the middle


class Token:
    """An operand of `is` and `type`."""


@dataclass
class Point:
    a: object
    b: object


class Key(str, enum.Enum):
    """Equal to a str, but makes a dict change how it stores its keys."""

    A = "a"
    __hash__ = str.__hash__


class Impostor:
    """A key that only `==` can tell from the one it imitates."""

    def __init__(self, original, is_equal):
        self.original, self.is_equal = original, is_equal

    def __hash__(self):
        return hash(self.original)

    def __eq__(self, other):
        return self.is_equal


def reuse(store, key, make):
    address, others = id(store[key]), []
    store[key] = None
    while id(value := make()) != address and len(others) < 5000:
        others.append(value)
    store[key] = value


def fresh(text):
    return "".join(list(text))


def specialised(statement, **names):
    """Run a statement often enough for the interpreter to use its fastest form of it."""
    exec(f"def run():\n  for _ in range(100):\n    {statement}\nrun()", names)


NAMES = {"NS": types.SimpleNamespace, "np": np, "collections": collections, "types": types}
NAMES |= {
    helper.__name__: helper for helper in (Token, Point, Key, Impostor, reuse, fresh, specialised)
}

_INSTANCE = """
    class Base:
        shared = 1
        def method(self): return 1
    class Other:
        shared = 2
        method = Base.method
    class Middle(Base): pass
    class Leaf(Middle):
        def __init__(self, a=1): self.a, self.items, self.step = a, [], 0
    x = Leaf()
    def tick(): x.step += 1
"""
_INSTANCE_CHECKS = """
    no_attr: [absent]
    truthy: true
    .a: {equals: 1}
    .items: {len: 0}
    .shared: {equals: 1}
    .method.__name__: {equals: method}
"""
_INSTANCE_BREAKING = [
    "x.a = 2",
    "x.a = True",
    "specialised('x.a = 2', x=x)",
    "del x.a",
    "vars(x)['a'] = 2",
    "vars(x).clear()",
    "vars(x).clear(); vars(x).update(a=2, items=[])",
    "del x.__dict__",
    "x.items = [1]",
    "x.items.append(1)",
    "x.absent = None",
    "specialised('x.absent = 1', x=x)",
    "x.shared = 2",
    "x.method = len",
    "x.__dict__ = {'a': 2, 'items': [], 'step': 0}",
    "kept, x.__dict__ = vars(x), vars(Leaf(2))",
    "x.__class__ = Other",
    "Middle.__bases__ = (type('Between', (Base,), {'shared': 2}),)",
    "Base.shared = 2",
    "Middle.shared = 2",
    "del Base.shared",
    "Base.absent = 1",
    "Base.a = property(lambda self: 2)",
    "Base.__getattr__ = lambda self, name: 1",
    "Base.__getattribute__ = lambda self, name: 2",
    "Base.__len__ = lambda self: 0",
    "Base.method.__name__ = 'other'",
    "[setattr(x, f'n{i}', i) for i in range(40)]; x.a = 2",
    "[setattr(Base, 'n', i) or x.n for i in range(1100)]; Base.shared = 2",
]
_INSTANCE_HARMLESS = [
    "vars(x)",
    "x.__dict__ = dict(vars(x))",
    "x.__class__ = type('Below', (Leaf,), {})",
    "x.shared = 1",
    "Leaf().absent = 1",
    "Base.a = 2",
    "Base.a = property(lambda self: 1)",
    "[setattr(x, f'n{i}', i) for i in range(40)]",
    "vars(x)[Key.A] = 1",
]


def _instance(then):
    setup = textwrap.dedent(_INSTANCE) + then
    return Part(setup, _INSTANCE_CHECKS, _INSTANCE_BREAKING, _INSTANCE_HARMLESS)


def _mapping(setup):
    return Part(
        setup,
        """
        lacks: [absent]
        '["a"]': {equals: 1}
        '["b"]': {len: 0}
        '[1000]': {is: null}
        """,
        [
            "x['a'] = 2",
            "x[Key.A] = 2",
            "del x['a']",
            "x['absent'] = 1",
            "x[Impostor('absent', True)] = 1",
            "x['b'] = [1]",
            "x[1000.0] = 0",
            "x.clear()",
            "x['c'] = x.pop('a')",
            "x.update({n: n for n in range(500)}); x['a'] = 2",
            "items = dict(x); x.clear(); x.update(items, a=2)",
        ],
        [
            "x['a'] = x.pop('a')",
            "x[fresh('absent')] = 1; del x['absent']",
            "x[Impostor('absent', False)] = 1",
            "x.update({n: n for n in range(500)})",
            "del x['a']; x[Key.A] = 1",
        ],
    )


_ITEMS = "{'a': 1, 'b': [], 1000: None, 'step': 0}"
_TICK = "\ndef tick(): x['step'] += 1"

PARTS = {
    "instance": _instance("del tick"),
    "instance_with_dict": _instance("vars(x); del tick"),
    "busy_instance": _instance("vars(x)"),
    "instance_with_own_dict": _instance("x.__dict__ = dict(vars(x))"),
    "mapping": _mapping(f"x = {_ITEMS}"),
    "busy_mapping": _mapping(f"x = {_ITEMS}{_TICK}"),
    "large_mapping": _mapping(f"x = dict.fromkeys(map(str, range(300))) | {_ITEMS}{_TICK}"),
    "ordered_mapping": _mapping(f"x = collections.OrderedDict({_ITEMS})"),
    "empty": Part(
        """
        x = NS(mapping={}, hooks=collections.OrderedDict(), names=set(), items=[])
        def tick(): x.mapping['step'] = 1; del x.mapping['step']
        """,
        """
        .mapping: {lacks: [a]}
        .hooks: {truthy: false}
        .names: {lacks: [a]}
        .items: {lacks: [a]}
        """,
        ["x.mapping['a'] = 1", "x.hooks[1] = 1", "x.names.add('a')", "x.items.append('a')"],
        ["x.mapping['b'] = 1", "x.names.add('b')", "x.items.append('b')", "x.hooks = {}"],
    ),
    "order": Part(
        """
        x = NS(plain={'a': 1, 'b': 2}, whole={'a': [1], 'b': 2})
        x.single = collections.OrderedDict(a=1)
        """,
        """
        .plain: {keys: [a, b]}
        .whole: {equals: {a: [1], b: 2}}
        .single: {keys: [a]}
        """,
        [
            "x.plain['a'] = x.plain.pop('a')",
            "x.plain.popitem(); x.plain['c'] = 2",
            "x.whole['a'] = x.whole.pop('a')",
            "x.whole['a'][0] = 1.0",
            "x.whole['b'] = 3",
            "x.single['b'] = x.single.pop('a')",
        ],
        ["x.plain['a'] = 5", "x.plain['b'] = x.plain.pop('b')", "x.single.move_to_end('a')"],
    ),
    "attribute_order": Part(
        "x = type('Fresh', (), {})(); x.p, x.q = 1, 2",
        ".__dict__: {keys: [p, q]}",
        ["del x.p; x.p = 1", "x.r = 3"],
        ["del x.q; x.q = 1"],
    ),
    "linked_order": Part(
        "x = collections.OrderedDict(a=1, b=2)",
        "keys: [a, b]",
        ["x.move_to_end('a')", "x.move_to_end('b', last=False)"],
        ["x.move_to_end('b')"],
    ),
    "sequence": Part(
        "x = [0, 1, 2, tuple([3, [4]])]",
        """
        '[1]': {equals: 1}
        '[-1]': {len: 2, '[0]': {equals: 3}, '[1]': {equals: [4]}}
        """,
        [
            "x[1] = 2",
            "x.reverse()",
            "x.append(0)",
            "x.pop()",
            "kept = x.pop()",
            "x.clear()",
            "x[3][1][0] = 5",
            "inner = x[3][1]; reuse(x, 3, lambda: tuple([4, inner]))",
            "x += [0] * 500; del x[4:]; x[1] = 2",
        ],
        ["x[0] = 5", "x.insert(2, 0)", "x += [0] * 500; del x[4:]"],
    ),
    "loops": Part(
        "x = NS(items=[NS(a=1), NS(a=1)], values={'p': NS(a=1)}, names=set())",
        """
        .items: {each: &item {.a: {equals: 1}}}
        .values: {each: *item}
        .names: {each: {type: int}}
        """,
        [
            "x.items[1].a = 2",
            "x.items.append(NS(a=2))",
            "x.items[0] = NS()",
            "x.values['p'] = NS(a=2)",
            "x.values['q'] = NS(a=2)",
            "x.names.add('a')",
        ],
        ["x.items.pop()", "x.values['q'] = NS(a=1)", "x.names.add(1)"],
    ),
    "scalars": Part(
        """
        x = [float('1.5'), int('5000'), int('9' * 30), fresh('some text'), fresh('€uros')]
        x += [bytes([1, 2, 3]), complex('1+2j'), float('0')]
        """,
        """
        '[0]': {equals: 1.5}
        '[1]': {equals: 5000}
        '[2]': {equals: 999999999999999999999999999999}
        '[3]': {in: [some text, other]}
        '[4]': {len: 5}
        '[5]': {equals: b'\\1\\2\\3'}
        '[6]': {equals: 1+2j}
        '[7]': {equals: 0.0}
        """,
        [
            "reuse(x, 0, lambda: float('2.5'))",
            "reuse(x, 1, lambda: int('5001'))",
            "reuse(x, 1, lambda n=5000: -n)",
            "reuse(x, 1, lambda: int(str(2**30 + 5000)))",
            "reuse(x, 2, lambda: int('8' + '9' * 29))",
            "reuse(x, 3, lambda: fresh('Some text'))",
            "reuse(x, 3, lambda: fresh('some texts'))",
            "reuse(x, 4, lambda: fresh('€urose'))",
            "reuse(x, 5, lambda: bytes([1, 2, 4]))",
            "reuse(x, 6, lambda: complex('2+2j'))",
            "reuse(x, 7, lambda: float('-0'))",
        ],
        ["reuse(x, 0, lambda: float('1.5'))", "x[3] = 'other'"],
    ),
    "lookups": Part(
        "x = [int('5000'), tuple([1, int('5000')]), {'a': [float('1.5')]}]",
        f"""
        '[0]': {{in: {[*range(5000, 5040)]}}}
        '[1]': {{in: [{", ".join(f"!py '{n}, 5000'" for n in range(5))}]}}
        '[2]': {{equals: {{a: [1.5]}}}}
        """,
        [
            "reuse(x, 0, lambda: int('5040'))",
            "reuse(x, 1, lambda: tuple([5, int('5000')]))",
            "reuse(x, 1, lambda: tuple([1, int('5001')]))",
            "reuse(x[2]['a'], 0, lambda: float('2.5'))",
            "x[2]['b'] = 1",
        ],
        ["reuse(x, 0, lambda: int('5001'))", "x[1] = 4, 5000"],
    ),
    "composites": Part(
        """
        x = [Point(1, [2]), slice(1, int('5000')), np.float32(1.5), set(), tuple([1, None])]
        x.append(type('Keyed', (dict,), {})(a=1))
        """,
        """
        '[0]': {equals: !py 'Point(1, [2])'}
        '[1]': {equals: !py 'slice(1, 5000)'}
        '[2]': {equals: !py 'np.float32(1.5)'}
        '[3]': {equals: !py 'set()'}
        '[4]': {equals: !py 'tuple([1, None])'}
        '[5]': {keys: [a], .__class__.__name__: {equals: Keyed}}
        """,
        [
            "x[0].a = 2",
            "del x[0].a",
            "x[0].b.append(3)",
            "x[0].__class__ = Token",
            "reuse(x, 1, lambda: slice(1, int('5001')))",
            "reuse(x, 2, lambda: np.float32(2.5))",
            "x[3].add(1)",
            "reuse(x, 4, lambda: tuple([True, None]))",
            "type(x[5]).__iter__ = lambda self: iter('b')",
            "type(x[5]).__name__ = 'Other'",
        ],
        ["x[0].c = 1", "x[0].b = [2]", "x[5]['a'] = 2"],
    ),
    "slots": Part(
        """
        class Slotted: __slots__ = ('a', 'unset', '__dict__')
        x = Slotted(); x.a = x.b = 1
        """,
        "{.a: {equals: 1}, .b: {equals: 1}}",
        ["x.a = 2", "del x.a", "x.b = 2", "Slotted.a = 2", "Slotted.b = Slotted.unset"],
        ["x.unset = 1", "vars(x)['a'] = 2"],
    ),
    "past_getattribute": Part(
        """
        class Wrapper:
            def __getattribute__(self, name): raise AttributeError(name)
        x, own = Wrapper(), {'a': 1}
        x.__dict__ = own
        """,
        "{}",
        ["own['a'] = 2", "x.__dict__ = {'a': 2}", "x.__class__ = Token", "Wrapper.b = 1"],
        ["own['b'] = 2", "x.__dict__ = {'a': 1}"],
        sources=[
            """object.__getattribute__(x, "__dict__")["a"]: {equals: 1}""",
            "type(x).__dict__: {contains: [__getattribute__], lacks: [b]}",
        ],
    ),
    "classes": Part(
        """
        class Meta(type): pass
        class Member: flag = 1
        class Base(metaclass=Meta): rate, member = 1, Member()
        class Leaf(Base): own = 1
        x = Leaf()
        """,
        """
        .member.flag: {equals: 1}
        .__class__:
          .rate: {equals: 1}
          .__mro__: {len: 3, '[2].__dict__': {lacks: [absent]}}
          .__dict__: {lacks: [absent], '["own"]': {equals: 1}}
        """,
        [
            "Base.rate = 2",
            "Leaf.own = 2",
            "Leaf.absent = 2",
            "Meta.rate = property(lambda cls: 2)",
            "Leaf.__class__ = type('Other', (type,), {'rate': property(lambda cls: 2)})",
            "Leaf.__bases__ = (Meta('Between', (Base,), {}),)",
            "Member.__get__ = lambda *_: None",
            "Base.member.__class__ = type('Getter', (), {'flag': 1, '__get__': lambda *_: None})",
            "Base.__class__ = type('Other', (type,), {}); Base.rate = 2",
        ],
        ["Meta.rate = 2", "x.rate = 2", "Member.__set__ = print"],
    ),
    "function": Part(
        """
        def make(scale):
            def inner(a=1, *, b=2): return scale
            return inner
        def other(scale):
            return lambda: scale
        x = make(3)
        """,
        """
        .__code__.co_name: {equals: inner}
        .__defaults__: {equals: !py '(1,)'}
        .__kwdefaults__: {equals: {b: 2}}
        .__annotations__: {len: 0}
        .__closure__[0].cell_contents: {equals: 3}
        no_attr: [marked]
        """,
        [
            "x.__code__ = other(3).__code__",
            "x.__defaults__ = (2,)",
            "x.__defaults__ = None",
            "x.__kwdefaults__['b'] = 3",
            "x.__kwdefaults__ = None",
            "x.__annotations__['a'] = int",
            "x.__annotations__ = {'a': int}",
            "x.__closure__[0].cell_contents = 4",
            "del x.__closure__[0].cell_contents",
            "x.marked = True",
        ],
        ["x.__defaults__ = tuple([1])", "x.__code__ = x.__code__.replace()", "x.other = 1"],
    ),
    "module": Part(
        """
        x = types.ModuleType('settings'); x.RATE, x.step = 1, 0
        def tick(): x.step += 1
        """,
        ".RATE: {equals: 1}",
        [
            "x.RATE = 2",
            "specialised('exec(code, names)', code='global RATE; RATE = 2', names=vars(x))",
            "del x.RATE",
            "x.__class__ = type('Lazy', (types.ModuleType,), {'RATE': property(lambda _: 2)})",
        ],
        ["x.OTHER = 1", "del x.RATE; x.__getattr__ = lambda name: 1"],
    ),
    "identity": Part(
        """
        class Below(Token): pass
        x = [Token(), Below(), Token(), tokens]
        """,
        """
        '[0]': {type: Token}
        '[1]': {isinstance: Token}
        '[2]': {is_not: 'tokens[0]'}
        '[3][0]': {any_of: [{is: 'tokens[0]'}, {is: null}]}
        """,
        [
            "x[0].__class__ = Below",
            "reuse(x, 0, Below)",
            "Below.__bases__ = (type('Other', (), {}),)",
            "x[2] = tokens[0]",
            "reuse(tokens, 0, Token)",
        ],
        ["reuse(x, 0, Token)", "x[3] = [None]"],
    ),
    "user_code": Part(
        """
        state = {'a': 1, 'b': 1, 'len': 1}
        class Computed:
            a = property(lambda self: state['a'])
            def __getattr__(self, name): return state[name]
            def __len__(self): return state['len']
        x = Computed()
        """,
        "{len: 1, .a: {equals: 1}, .b: {equals: 1}}",
        ["state['a'] = 2", "state['b'] = 2", "state['len'] = 2", "del state['a']"],
        ["x.b = 1"],
    ),
    "array": Part(
        "x = [np.zeros((2, 3), 'float32'), np.zeros((2, 2), 'int8')]",
        """
        '[0]': {numpy: {dtype: float32, shape: [2, 3], contiguous: true}}
        '[1]': {numpy: {dtype: int8, strides: [2, 1]}}
        """,
        [
            "x[0].resize((3, 2), refcheck=False)",
            "x[0].resize((2, 3, 1), refcheck=False)",
            "x[0].resize((2, 4), refcheck=False)",
            "x[0].resize((5, 3), refcheck=False)",
            "x[0].__setstate__(np.zeros((2, 3), 'int32').__reduce__()[2])",
            "reuse(x, 0, lambda: np.zeros((2, 3), '>f4'))",
            "x[1].__setstate__(np.zeros((2, 2), 'int8', order='F').__reduce__()[2])",
            "reuse(x, 0, lambda: np.zeros((2, 3), 'float32', order='F'))",
            "reuse(x, 0, lambda: np.zeros((2, 3), 'int32'))",
            "reuse(x, 0, lambda: np.zeros((5, 3), 'float32'))",
        ],
        ["x[0][:] = 1", "x[0].flags.writeable = False"],
    ),
}
