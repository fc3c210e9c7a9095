"""Write a spec as YAML that loads back to an equal one."""

from __future__ import annotations

import ast
import math
import re
from collections.abc import Collection

from guardgen.gc_pause import collector_paused
from guardgen.spec.arrays import (
    Aligned,
    ArrayCheck,
    Device,
    Disjoint,
    DispatchKeys,
    Dtype,
    Mesh,
    Placements,
    SameAs,
)
from guardgen.spec.checks import (
    ALL_OF,
    Access,
    AnyOf,
    Check,
    Each,
    Equals,
    FlagCheck,
    ItemsCheck,
    Len,
    Message,
    NamesCheck,
    OperandCheck,
    Repr,
    SizesCheck,
)
from guardgen.spec.expression import NOT_LITERAL, Expression, constant_tree, literal_of, to_text
from guardgen.spec.model import Condition, Frame, Guard, Node, Spec
from guardgen.spec.read.data import NOT_FINITE
from guardgen.spec.read.scalars import WORDS, yaml_value
from guardgen.spec.read.scope import BUILTIN_TYPES
from guardgen.spec.yaml_text import Block, BlockList, Yaml, can_be_plain, lay_out, quoted

_WORD = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_YAML_NUMBERS = {
    to_text(ast.Constant(number)): text
    for number, text in ((math.nan, ".nan"), (math.inf, ".inf"), (-math.inf, "-.inf"))
}


@collector_paused()
def dump(spec: Spec) -> str:
    document = Block()
    if spec.imports:
        document["imports"] = [_text(str(module)) for module in spec.imports]
    if spec.externs:
        document["externs"] = [_text(name) for name in spec.externs]
    shared = BUILTIN_TYPES.union(spec.global_names)
    document["frames"] = Block({_text(frame.name): _frame(frame, shared) for frame in spec.frames})
    return lay_out(document)


def _frame(frame: Frame, shared: Collection[str]) -> Block:
    taken = {*shared, *(parameter.name for parameter in frame.parameters)}
    taken.update(name for expression in frame.expressions() for name in expression.names)
    fields = Block(signature=_text(f"({frame.signature()})"))
    if frame.raises:
        fields["raises"] = _python(frame.raises.text)
    return Block(fields | _node(frame.root, taken))


def _node(node: Node, taken: Collection[str]) -> Block:
    """`taken` holds the names that a string needs quotes to be told from."""
    fields = Block()
    if node.name:
        fields["name"] = _text(node.name)
    if node.guards:
        fields["guards"] = _guards(node.guards, taken)
    if node.distinct:
        fields["distinct"] = [_python(source.text) for source in node.distinct]
    if node.where:
        fields["where"] = BlockList(map(_condition, node.where))
    if node.returns:
        fields["returns"] = _python(node.returns.text)
    if node.message:
        fields["message"] = quoted(node.message)
    if node.entries is not None:
        fields["entries"] = BlockList([_node(child, taken) for child in node.entries])
    return fields


def _condition(condition: Expression) -> Yaml:
    if isinstance(condition, Condition):
        return Block(holds=_python(condition.text), message=quoted(condition.message))
    return _python(condition.text)


def _guards(guards: tuple[Guard, ...], taken: Collection[str]) -> Block:
    block = Block()
    for guard in guards:
        key, padding = _python(guard.source.text), ""
        while key in block:  # keys cannot repeat, so `x` comes again as `(x)`, then `(x )`
            key, padding = _python(f"({guard.source}{padding})"), padding + " "
        block[key] = _checks(guard.checks, taken)
    return block


def _checks(checks: tuple[Check, ...], taken: Collection[str]) -> Yaml:
    groups: list[dict[str, Yaml]] = [{}]
    for check in checks:
        key = _text(check.suffix) if isinstance(check, Access) else check.key
        if key in groups[-1]:
            groups.append({})
        groups[-1][key] = _operand(check, taken)
    if len(groups) > 1:
        return Block({ALL_OF: BlockList(groups)})
    return Block(groups[0]) if any(isinstance(check, Access) for check in checks) else groups[0]


def _operand(check: Check, taken: Collection[str]) -> Yaml:
    match check:
        case Equals():
            return _data(check.operand.tree, taken)
        case OperandCheck():
            return _python(check.operand.text)
        case ItemsCheck():
            return [_data(item.tree, taken) for item in check.items]
        case Dtype(names=(name,)):
            return _text(name)
        case NamesCheck():
            return [name if _WORD.fullmatch(name) else quoted(name) for name in check.names]
        case FlagCheck():
            return "true" if check.expected else "false"
        case SizesCheck():
            return [_python(size.text) for size in check.sizes]
        case Len():
            return _python(check.size.text)
        case Repr() | Message():
            return quoted(check.text)
        case Device() | Mesh() | Placements():
            return str(check)
        case Disjoint():
            return [_python(source.text) for source in check.sources]
        case SameAs():
            return _python(str(check))
        case Aligned():
            return str(check.multiple)
        case DispatchKeys():
            return hex(check.bits)
        case AnyOf():
            return [_checks(option, taken) for option in check.options]
        case Access() | Each() | ArrayCheck():
            return _checks(check.nested(), taken)
    raise TypeError(f"{check!r} has no spelling in YAML")


def _data(tree: ast.expr, taken: Collection[str]) -> Yaml:
    if isinstance(tree, ast.List):
        return [_data(item, taken) for item in tree.elts]
    if isinstance(tree, ast.Dict):
        keys = [key for key in tree.keys if isinstance(key, ast.Constant)]
        if len({key.value for key in keys if key.value == key.value}) == len(tree.keys):
            pairs = zip(keys, tree.values, strict=True)
            return {_datum(key, taken): _data(value, taken) for key, value in pairs}
    return _datum(tree, taken)


def _datum(tree: ast.expr, taken: Collection[str]) -> str:
    text = to_text(tree)
    is_simple = isinstance(tree, ast.Constant) and type(tree.value) in (str, int)
    literal = literal_of(tree if is_simple else ast.parse(text, mode="eval").body)  # as it loads
    if isinstance(literal, str) and not re.search("[\ud800-\udfff]", literal):
        means_more = literal in taken or literal in WORDS or NOT_FINITE.fullmatch(literal)
        return literal if _WORD.fullmatch(literal) and not means_more else quoted(literal)
    if text in _YAML_NUMBERS:
        return _YAML_NUMBERS[text]
    spelled = _python(text)
    return spelled if literal is not NOT_LITERAL and spelled == text else f"!py {spelled}"


def _python(text: str) -> str:
    """An expression, in quotes where YAML would make something else of it."""
    constant = yaml_value(text)
    is_kept = constant is NOT_LITERAL or to_text(constant_tree(constant)) == text
    return text if is_kept and can_be_plain(text) else quoted(text)


def _text(text: str) -> str:
    return text if can_be_plain(text) and text not in WORDS else quoted(text)
