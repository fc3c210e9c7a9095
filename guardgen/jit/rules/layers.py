"""What the layers of Paddle and MindSpore have in common."""

from collections.abc import Collection, Container

from guardgen.jit.builder import Trace
from guardgen.jit.rules.containers import guard_items


def guard_tables(layer: Trace, tables: Collection[str], of_attributes: Container[str]) -> None:
    """Nothing else holds a layer's own tables, so what they are identical to needs no guard.

    The items of those `of_attributes` are read as the layer's attributes, and so are named.
    """
    inner = (
        layer.under(layer.policy.but(arrays=True, baked=True)) if layer.policy.objects else layer
    )
    for name in tables:
        table = inner.attr("__dict__").item(name).at(f"{layer.path}.{name}")
        if name in of_attributes and table.guard_keys():
            for key in table.value:
                table.item(key).at(f"{layer.path}.{key}").guard()
        elif table.value:
            guard_items(table)
        else:
            table.guard_length()
