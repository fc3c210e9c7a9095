"""The operations that a plan is made of, and the constructors that pick among them."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from guardgen.libraries import LIBRARIES
from guardgen.plan.terms import Kind, Op, Term, keyed, lasting
from guardgen.spec.holes import Hole, kind_of

_OBJECT, _INT, _BOOL = Kind.OBJECT, Kind.INT, Kind.BOOL


def _python(name: str, kind: Kind, *, once: bool = False, named: bool = False) -> Op:
    """An operation that may run any Python code, and so may raise."""
    return Op(name, kind, raises=True, runs_python=True, once=once, named=named)


def _field(name: str, kind: Kind, *, rereads: bool = False, raises: bool = False) -> Op:
    return Op(name, kind, raises=raises, rereads=rereads, is_array_field=True)


class Welcome(NamedTuple):
    """Which of a library's arrays a check admits."""

    library: str
    subclasses: bool
    needs_data: bool


class Aspect(NamedTuple):
    """What two arrays are compared in."""

    library: str
    field: str


class Method(NamedTuple):
    """A call of one of a tensor's methods."""

    library: str
    name: str
    axis: int | None = None

    def __str__(self) -> str:
        return f"{self.name}({'' if self.axis is None else self.axis})"


# Leaves. The comment after an operation gives its data.
PARAMETER = Op("parameter", _OBJECT)  # the name
GLOBAL = Op("global_name", _OBJECT)  # the name of an import or an extern
BUILTIN = Op("builtin", _OBJECT, raises=True)  # the name
OPERAND = Op("operand", _OBJECT)  # the Operand
LITERAL = Op("literal", _OBJECT)  # the value
FROZEN = Op("frozen", _OBJECT)  # the items of a list, which is frozen as an operand would be
INTEGER = Op("integer", _INT)  # the value
MEMBER = Op("member", _OBJECT)  # the Member

# Python's own expressions.
ATTR = _python("attr", _OBJECT, once=True)  # the name
ITEM = Op("item", _OBJECT, raises=True, runs_python=True, once=True, rereads=True)
CALL = _python("call", _OBJECT, once=True)  # the keywords of the last arguments
CLASS_OF = _python("class_of", _OBJECT, once=True)  # `type(x)`
OWN_DICT = _python("own_dict", _OBJECT, once=True)  # `object.__getattribute__(x, "__dict__")`
NTH_VALUE = _python("nth_value", _OBJECT, once=True)  # `list(dict.values(x))[n]`
UNARY = _python("unary", _OBJECT)  # the operator
BINARY = _python("binary", _OBJECT)  # the operator
COMPARE = _python("compare", _OBJECT)  # the operators of the chain
BOTH = _python("both", _OBJECT)  # `and`, for its value
EITHER = _python("either", _OBJECT)  # `or`, for its value
CHOOSE = Op("choose", _OBJECT)  # condition, then, else
DISPLAY = _python("display", _OBJECT)  # tuple, list, set, dict or slice
IDENTICAL = Op("identical", _BOOL)
IN = _python("is_in", _BOOL)  # item, container
IN_SET = Op("in_set", _BOOL)  # a scalar or a tuple of them, and a literal set of the same types
TRUTH = _python("truth", _BOOL)

# Arithmetic and logic that cannot overflow or run Python.
DIVIDE = Op("divide", _INT, keeps_ints=True)  # `//` or `%`, by a positive divisor
ORDER = Op("order", _BOOL, keeps_ints=True)  # the operator
ALL = Op("all_of", _BOOL)
ANY = Op("any_of", _BOOL)
NOT = Op("negation", _BOOL, keeps_ints=True)

# AMONG tests a subject against constants. It is the one test that entries can be switched on.
AMONG = Op("among", _BOOL, keeps_ints=True)  # the sorted constants
TYPE_OF = Op("type_of", _OBJECT)  # a subject: the name of a builtin type, or of an array library
EXACT = Op("exact", _OBJECT)  # a subject: a value of the exact builtin type with this name
BOUND = Op("bound", _OBJECT)  # a subject whose constants are holes: the place that those share

# The other checks.
SAME = Op("same", _BOOL)  # strictly equal to a literal of the same type
EQUAL = _python("equal", _BOOL)  # strictly equal to a frozen operand
IS_HELD = Op("is_held", _BOOL, rereads=True)
TYPE_IS_HELD = Op("type_is_held", _BOOL)
IS_INSTANCE = _python("is_instance", _BOOL)
IS_ITERATOR = Op("is_iterator", _BOOL)
HAS_KEYS = _python("has_keys", _BOOL)
DISTINCT = Op("distinct", _BOOL)
LEN = _python("length", _INT, named=True)
REPR = _python("representation", _OBJECT)
INDEX = _python("index", _OBJECT)
LOOKUP = _python("lookup", _OBJECT, once=True)  # the name of an attribute that may be absent
IS_ABSENT = Op("is_absent", _BOOL)
PRESENT = Op("present", _OBJECT, raises=True)  # a LOOKUP's result, unless absent

# Arrays. The data is the library, unless it is given.
IS_ARRAY = Op("is_array", _BOOL)  # of any subclass
PLAIN = Op("plain", _OBJECT, raises=True, named=True)  # without a subclass's overrides
REPORTED = Op("reported", _OBJECT, raises=True, named=True)  # likewise, or a stand-in. The Welcome.
ADMITTED = _field("admitted", _BOOL, raises=True)  # of what is REPORTED. The Welcome.
DENSE = _field("dense", _BOOL)  # whether one without data will do
CONJUGATED = _field("conjugated", _BOOL)
STRIDED = _field("strided", _BOOL)  # neither sparse nor distributed
ALLOCATED = _field("allocated", _BOOL)
DTYPE = _field("dtype", _OBJECT, rereads=True)  # a subject
DTYPE_OBJECT = _field("dtype_object", _OBJECT, raises=True)
DEVICE = _field("device", _OBJECT)  # a subject: the kind of device
DEVICE_INDEX = _field("device_index", _INT)
RANK = _field("rank", _INT)
SIZE = _field("size", _INT)  # the Axis
SIZE_AT = _field("size_at", _INT, raises=True)  # an Axis that the array may not have
STRIDE = _field("stride", _INT)  # the Axis. NumPy's are in bytes, a tensor's in elements.
ITEMSIZE = _field("itemsize", _INT)
ADDRESS = _field("address", _INT)
CONTIGUOUS = _field("contiguous", _BOOL)
FORTRAN = _field("fortran", _BOOL)
CHANNELS_LAST = _field("channels_last", _BOOL)
WRITEABLE = _field("writeable", _BOOL)
REQUIRES_GRAD = _field("requires_grad", _BOOL)
DISPATCH_KEYS = _field("dispatch_keys", _INT)
AGREE = _field("agree", _BOOL)  # two arrays. The Aspect.
DISJOINT = _field("disjoint", _BOOL, raises=True)  # any number of arrays
METHOD = Op("method", _INT, raises=True, runs_python=True, named=True, is_array_field=True)
STORED = Op("stored", _OBJECT, raises=True, named=True)  # the Member that is its getter or method
ASK = _python("ask", _OBJECT, named=True)  # the name of the run-time helper that answers
_UNNOTED = (ADDRESS, ITEMSIZE, DTYPE_OBJECT, AGREE, DISJOINT, METHOD, REPORTED, ADMITTED)

# Steps that are not plain tests.
READ = Op("read", _BOOL)  # holds if its argument can be evaluated
OPTIONS = _python("options", _BOOL)  # the steps of each option, as terms
EACH = _python("each", _BOOL)  # the Routine that is given each item and the other arguments
SUBTREE = _python("subtree", _BOOL)  # the Routine

ALWAYS, NEVER = lasting(ALL()), lasting(ANY())
ORDERINGS = frozenset({"==", "!=", "<", "<=", ">", ">="})


def library_of(term: Term) -> str | None:
    """The library whose array the term reads, if it reads one."""
    if term.op is DENSE:
        return "torch"
    if not term.op.is_array_field and term.op not in (IS_ARRAY, PLAIN, REPORTED):
        return None
    library: str = getattr(term.data, "library", term.data)
    return library


def is_noted_field(term: Term) -> bool:
    """Whether C reads this from an array, and takes notes of all that it depends on."""
    key = library_of(term)
    if key is None or not LIBRARIES[key].native or (term.op, key) == (CHANNELS_LAST, "numpy"):
        return False
    return term.op not in _UNNOTED


def _may_be_symbolic(subject: Term) -> bool:
    """Whether it comes from a size of a stand-in, which no set or table can look up."""
    if subject.op is DIVIDE:
        return _may_be_symbolic(subject.args[0])
    return subject.op in (SIZE, SIZE_AT, STRIDE, ADDRESS) and subject.args[0].op is REPORTED


def fits(value: int) -> bool:
    """Whether C can hold this int. The most negative one is kept back to mean "no int"."""
    return abs(value) < 2**63


def literal(value: Any) -> Term:
    if kind_of(value) is int and (type(value) is Hole or fits(value)):
        return INTEGER(data=value)
    return boxed(value)


def boxed(value: Any) -> Term:
    """A literal as an object, even if it is an int."""
    return keyed(LITERAL, value, repr(value))


def among(subject: Term, values: Iterable[Any]) -> Term:
    """Holes get a subject of their own, since nothing is known of how they compare with others."""
    constants = tuple(sorted(set(values)))
    if _may_be_symbolic(subject):
        return any_of(ORDER(subject, literal(constant), data="==") for constant in constants)
    if constants and type(constants[0]) is Hole:
        subject = BOUND(subject, data=constants[0].place, kind=subject.kind)
    return AMONG(subject, data=constants) if constants else NEVER


def agree(one: Term, other: Term, aspect: Aspect) -> Term:
    is_settled = one is other or aspect == ("numpy", "device")
    return ALWAYS if is_settled else AGREE(one, other, data=aspect)


def is_type(value: Term, name: str) -> Term:
    return AMONG(TYPE_OF(value), data=(name,))


def exact(value: Term, type_name: str) -> Term:
    """The subject that stands for a value of this exact type."""
    is_native = (value.kind, type_name) in ((_INT, "int"), (_BOOL, "bool"))
    return value if is_native else EXACT(value, data=type_name)


def negate(test: Term) -> Term:
    if test in (ALWAYS, NEVER):
        return NEVER if test is ALWAYS else ALWAYS
    return test.args[0] if test.op is NOT else NOT(test)


def all_of(tests: Iterable[Term]) -> Term:
    kept = [test for test in tests if test is not ALWAYS]
    return kept[0] if len(kept) == 1 else ALL(*kept)


def any_of(tests: Iterable[Term]) -> Term:
    kept = [test for test in tests if test is not NEVER]
    return kept[0] if len(kept) == 1 else ANY(*kept)


def truth(value: Term) -> Term:
    if value.op in (INTEGER, LITERAL):
        return ALWAYS if type(value.data) is Hole or value.data else NEVER  # no hole here is empty
    if value.kind is _INT:
        return negate(among(value, [0]))
    return value if value.kind is _BOOL else TRUTH(value)


def binary(operator: str, left: Term, right: Term) -> Term:
    if operator in ("//", "%") and left.kind is _INT and right.op is INTEGER and right.data > 0:
        return DIVIDE(left, right, data=operator)
    return BINARY(left, right, data=operator)


def compare(operator: str, left: Term, right: Term) -> Term:
    """One link of a comparison."""
    if operator in ("is not", "not in"):
        return negate(compare("is" if operator == "is not" else "in", left, right))
    if operator == "is":
        to_none = right is literal(None) and left.kind is _OBJECT
        return is_type(left, "NoneType") if to_none else IDENTICAL(left, right)
    if operator == "in":
        return IN(left, right)
    if left.kind is not _INT or right.kind is not _INT:
        return COMPARE(left, right, data=(operator,))
    if operator == "==" and right.op is INTEGER:
        return among(left, [right.data])
    return ORDER(left, right, data=operator)


def equates(left: Term, right: Term) -> Term:
    return truth(compare("==", left, right))
