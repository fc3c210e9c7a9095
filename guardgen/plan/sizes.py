"""The steps of `shape` and `strides` that do not depend on the library."""

from guardgen.plan import ops
from guardgen.plan.path import Path
from guardgen.plan.terms import Term
from guardgen.spec.checks import SizesCheck


def require_rank(path: Path, rank: Term, field: SizesCheck, grounds: Term | None = None) -> None:
    if not field.open_ended:
        path.require(ops.among(rank, [len(field.sizes)]), grounds=grounds or rank)
    elif least := len(field.sizes) - 1:
        path.require(ops.compare(">=", rank, ops.literal(least)), grounds=grounds or rank)


def require_listed_sizes(path: Path, sizes: Term, field: SizesCheck) -> None:
    """For a sequence of sizes. A library's own tuple or list is known to hold ints."""
    require_rank(path, path.read(ops.LEN(sizes)), field, sizes)
    for place, size in field.by_axis():
        if size.text != "_":
            actual = ops.ITEM(sizes, ops.literal(place))
            actual = path.read(actual if sizes.op is ops.STORED else ops.INDEX(actual))
            path.facts.learn(ops.is_type(actual, "int"))
            path.require_size(actual, size)
