"""Which of a call's arrays share memory, and what it costs to compare an array's elements."""

from collections.abc import Iterator
from typing import Any

from guardgen.guards.clauses import Clause
from guardgen.jit.builder import Builder, Trace
from guardgen.jit.reading.storage import is_tensor
from guardgen.spec import arrays
from guardgen.spec.expression import Expression
from guardgen.spec.model import Guard

_COSTLY = 1 << 18  # bytes; some tens of microseconds on each call


def note_passed(trace: Trace) -> None:
    """The array is one that compiled code is handed, and may take to overlap no other."""
    trace.builder.passed.setdefault(id(trace.value), trace)
    trace.builder.last_clauses[_overlap_clauses] = None


def note_compared(trace: Trace, size: int) -> None:
    """Each call will compare this many bytes of the array, though no option asks for that."""
    if size >= _COSTLY and not trace.policy.contents:
        trace.builder.costly[trace.path] = size


def _overlap_clauses(builder: Builder) -> Iterator[Clause]:
    """The array checks can tell that one library's arrays are all apart. The rest takes a call."""
    traces = list(builder.passed.values())
    if len(traces) < 2:
        return
    kinds = {arrays.Torch if is_tensor(trace.value) else arrays.Numpy for trace in traces}
    if len(kinds) > 1 or overlaps(*(trace.value for trace in traces)):
        found = builder.call(overlaps, *traces)
        yield Expression.parse(f"{found.source} == {builder.constant(found.value).source}")
        return
    stored = [
        trace.source for trace in traces if not is_tensor(trace.value) or not trace.value.is_meta
    ]
    if len(stored) > 1:
        yield Guard(stored[-1], (kinds.pop()((arrays.Disjoint(tuple(stored[:-1])),)),))


def overlaps(*values: Any) -> tuple[tuple[int, int, int], ...]:
    """Each pair of places whose arrays overlap, with how many bytes apart the two start."""
    found, open_spans = [], list[tuple[int, int, int]]()
    for start, end, place in sorted((*_span(array), n) for n, array in enumerate(values)):
        open_spans = [span for span in open_spans if span[1] > start]
        found += [(other, place, start - first) for first, _, other in open_spans]
        open_spans.append((start, end, place))
    return tuple(sorted(found))


def _span(array: Any) -> tuple[int, int]:
    """From its lowest byte to just past its highest."""
    if not is_tensor(array):
        start, width, steps = array.ctypes.data, array.itemsize, array.strides
    else:
        start, width = array.data_ptr(), array.element_size()
        steps = [stride * width for stride in array.stride()]
    if not start or 0 in array.shape:
        return 0, 0
    reaches = [(size - 1) * step for size, step in zip(array.shape, steps, strict=True)]
    return start + sum(min(r, 0) for r in reaches), start + sum(max(r, 0) for r in reaches) + width
