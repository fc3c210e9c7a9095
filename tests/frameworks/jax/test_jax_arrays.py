"""The `jax` check."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.experimental.layout import Format, Layout
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from relations import same_as_test
from tables import guards_fixture, table_test

z = jnp.zeros


def laid_out(shape, *major_to_minor):
    array = z(shape)
    return jax.device_put(array, Format(Layout(major_to_minor), array.sharding))


def deleted():
    array = z(2) + 1
    array.delete()
    return array


def sharded(*spec, ids=((0, 1), (2, 3))):
    mesh = Mesh(np.array(jax.devices())[np.array(ids)], ("x", "y"))
    return jax.device_put(z((4, 8)), NamedSharding(mesh, PartitionSpec(*spec)))


NAMES = ["bool", "int8", "uint32", "float16", "bfloat16", "float32", "float8_e4m3fn", "int4"]
TYPED = {name: z(1, name) for name in NAMES}
COLUMNS, IMAGES = laid_out((2, 3), 1, 0), laid_out((2, 3, 4, 5), 0, 2, 3, 1)

test_fields = table_test(
    [
        *(
            (f"jax: {{dtype: {name}}}", [array], [a for a in TYPED.values() if a is not array])
            for name, array in TYPED.items()
        ),
        ("jax: {}", [z(()), z(0)], [None, np.zeros(1), jax.random.key(0), deleted(), sharded()]),
        ("jax: {shape: [n, ..., n]}", [z((2, 2)), z((3, 1, 3))], [z(2), z((2, 3))]),
        ("jax: {shape: [_, n], strides: [n, 1]}", [z((2, 3))], [COLUMNS, z(3)]),
        ("jax: {strides: [1, 2]}", [COLUMNS], [z((2, 3))]),
        ("jax: {contiguous: true}", [z((2, 3)), z((2, 3)).T, z(())], [COLUMNS, IMAGES]),
        ("jax: {fortran: true}", [COLUMNS, z(3)], [z((2, 3))]),
        ("jax: {channels_last: true}", [IMAGES], [z((2, 3, 4, 5)), COLUMNS]),
        ("jax: {device: cpu}", [z(1), jax.device_put(z(1), jax.devices()[1])], [deleted()]),
        ("jax: {device: cuda}", [], [z(1)]),
        ("jax: {device: 'tpu:0'}", [], [z(1)]),
        ("jax: {aligned: 16, writeable: false}", [z(8)], [deleted()]),
        ("jax: {aligned: 4611686018427387904}", [], [z(8)]),
        ("jax: {writeable: true}", [], [z(8)]),
        ("jax: {allocated: false, shape: [2]}", [deleted()], [z(2)]),
        ("{isinstance: object, jax: {shape: [2]}}", [z(2)], [np.zeros(2)]),
        (
            "jax: {mesh: [[0, 1], [2, 3]], shape: [4, 8], strides: [8, 1], dtype: float32}",
            [sharded(), sharded("x")],
            [z((4, 8)), sharded(None, "y"), sharded(ids=((1, 0), (2, 3)))],
        ),
        (
            "jax: {placements: [replicate, shard(1)]}",
            [sharded(None, "y")],
            [sharded("y"), sharded(None, "x"), sharded()],
        ),
        ("jax: {placements: [shard(0), shard(0)]}", [sharded(("x", "y"))], [sharded(("y", "x"))]),
    ]
)

test_same_as = same_as_test(
    "jax",
    [z((2, 3)), COLUMNS, z((2, 3), "int8"), z(3)],
    lambda a: {
        **{"dtype": a.dtype, "shape": a.shape, "device": "cpu"},
        "strides": [stride // a.itemsize for stride in np.asarray(a).strides],
    },
)

guards = guards_fixture(
    """
    frames:
      f:
        signature: (x)
        raises: ValueError
        entries:
          - guards: {x: {jax: {dtype: float32}}}
          - guards: {x: {array: {dtype: float32}}}
      pair:
        signature: (x, y)
        guards:
          y: {jax: {mesh: [[0, 1], [2, 3]], shape: x.shape, strides: x.strides, dtype: x.dtype}}
    """
)


def test_a_tracer_is_only_an_array(guards):
    assert jax.jit(guards.f)(z(2)) == 1
    assert guards.f(z(2)) == 0


def test_a_miss_says_what_the_array_has(guards):
    with pytest.raises(ValueError, match="entry_0: x: expected dtype float32, got int8"):
        guards.f(z(1, "int8"))


def test_sharded_arrays_against_each_other(guards):
    others = [sharded("y"), sharded(None, "y"), sharded("x").astype("int8"), z((4, 8))]
    assert [guards.pair(other, sharded("x")) for other in others] == [0, None, None, None]
