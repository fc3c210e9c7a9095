"""Ways around the reads in SOT's guards that run Python, and so could have no witness.

Each guards what makes it valid, and gives None where it does not apply.
"""

import threading

from paddle import nn

from guardgen.guards import Trace

_METHODS = {
    nn.Sequential: ("__getitem__", "__len__"),
    nn.LayerList: ("__getitem__", "__len__", "_get_abs_idx"),
}


def sublayers(container: Trace) -> Trace | None:
    """The dict that a Sequential or a LayerList answers `len` and subscripts from."""
    kind = type(container.value)
    for base, methods in _METHODS.items():
        if issubclass(kind, base) and all(getattr(kind, m) is getattr(base, m) for m in methods):
            for method in methods:
                container.type().attr(method).guard_identity()
            layers = container.attr("_sub_layers")
            return layers if layers.guard_keys() else None
    return None


def sublayer(container: Trace, index: object) -> Trace | None:
    if type(index) is not int or not (layers := sublayers(container)):
        return None
    if isinstance(container.value, nn.Sequential):
        return layers.item(list(layers.value)[index])
    return layers.item(str(range(len(layers.value))[index]))


def thread_state(owner: Trace) -> Trace | None:
    """Paddle's thread-local flags by a name of their own, apart from the layer that led here."""
    kind = type(owner.value)
    if not issubclass(kind, threading.local) or not kind.__module__.startswith("paddle."):
        return None
    owner.guard_identity()
    return owner.builder.constant(owner.value, "thread_state")
