"""The steps for a field that is read as its library's description says."""

import ast

from guardgen.libraries.library import Library
from guardgen.plan import ops
from guardgen.plan.equality import one_of
from guardgen.plan.graph import Member
from guardgen.plan.path import Path
from guardgen.plan.terms import Kind, Op, Term
from guardgen.plan.translate import Translator
from guardgen.spec import arrays
from guardgen.spec.checks import Check, FlagCheck

_HELPER = Op("helper", Kind.OBJECT)  # the name. It only stands until its call has been seen.


def described(library: Library, expression: str, **names: Term) -> Term:
    """An expression of a description, in which all that is the library's own is found once."""

    def resolve(name: str) -> Term:
        if name == library.key:
            return ops.MEMBER(data=Member(name, ""))
        return names.get(name) or (_HELPER if name in library.functions else ops.BUILTIN)(data=name)

    return Translator(resolve, (), _bound_early).value(ast.parse(expression, mode="eval").body)


def _bound_early(term: Term) -> Term:
    if term.op not in (ops.ATTR, ops.CALL):
        return term
    first, *arguments = term.args
    if first.op is _HELPER:
        return ops.ASK(*arguments, data=first.data)
    if first.op is not ops.MEMBER:
        return term
    library, path, _ = first.data
    if term.op is ops.ATTR:
        return ops.MEMBER(data=Member(library, f"{path}.{term.data}".lstrip(".")))
    if len(arguments) > 1:
        return term
    getter = path.removesuffix(".__get__")
    return ops.STORED(*arguments, data=Member(library, getter, is_method=getter == path))


def field_of(library: Library, array: Term, key: str) -> Term:
    return described(library, library.fields[key], array=array)


def words_for(check: Check, claim: Check, value: Term) -> Term | None:
    """What to say that a value has, when it fails an array check or the field of one."""
    if not isinstance(check, arrays.ArrayCheck):
        return None
    library = check.library
    if claim is check:
        return ops.ASK(value, data="tensor_words") if isinstance(check, arrays.Torch) else None
    if isinstance(claim, arrays.Disjoint):
        return ops.literal("an overlap")
    if check.is_distributed and not isinstance(claim, arrays.Mesh | arrays.Placements):
        return None
    is_as_given = check.is_traced or check.is_distributed
    array = value if is_as_given else described(library, library.view, array=value)
    found = field_of(library, array, claim.key)
    if claim.key == "dtype":
        return described(library, library.dtype_name, dtype=found)
    if isinstance(claim, arrays.Aligned):
        words = f'"data %d bytes past one" % (found % {claim.multiple})'
    elif isinstance(claim, FlagCheck):
        words = f'"{claim.key}=%s" % found'
    else:
        words = "list(found)" if claim.key in ("shape", "strides") else "found"
    return described(library, words, found=found)


def require_flag(path: Path, flag: Term, expected: bool) -> None:
    if flag.kind is Kind.OBJECT and flag.args:
        path.read(flag)
    path.require(ops.truth(flag) if expected else ops.negate(ops.truth(flag)))


def require_dtype(path: Path, library: Library, dtype: Term, names: tuple[str, ...]) -> None:
    path.read(dtype)
    if not library.dtype_paths.keys() >= set(names):
        name = described(library, library.dtype_name, dtype=dtype)
        return path.require(one_of(path.read(name), names))
    known = [ops.MEMBER(data=Member(library.key, library.dtype_paths[name])) for name in names]
    # Equal dtypes need not be one object, though they nearly always are.
    tests = [ops.IDENTICAL(dtype, one) for one in known]
    path.require(ops.any_of([*tests, *(ops.equates(dtype, one) for one in known)]))


def require_device(path: Path, library: Library, text: Term, device: arrays.Device) -> None:
    kind = library.device_spellings.get(device.kind, device.kind)
    if text is ops.literal(kind):
        return
    if device.index is not None:
        kind = f"{kind}:{device.index}"
    elif device.kind != "cpu":
        text = described(library, 'text.partition(":")[0]', text=text)
    path.require(one_of(path.read(text), [kind]))
