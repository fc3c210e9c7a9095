"""A specialised callable is copied and pickled as the plain one would be."""

import copy
import functools
import pickle

import pytest
from specialising import baking, specialised


def pickled(value):
    return pickle.loads(pickle.dumps(value))


def double(x):
    return 2 * x


class Model:
    def __init__(self, wrap, compiler=baking):
        self.weight = 1
        self.run = specialised(wrap(self), compiler)

    def __call__(self, x):
        return x * self.weight


WRAPS = [
    lambda model: model.__call__,
    lambda model: functools.partial(Model.__call__, model),
    lambda model: model,
]


@pytest.mark.parametrize("clone", [copy.deepcopy, pickled])
@pytest.mark.parametrize("wrap", WRAPS, ids=["method", "partial", "instance"])
def test_a_copy_computes_with_its_own_state(clone, wrap):
    model = Model(wrap)
    assert model.run(2) == 2
    twin, alone = clone(model), clone(model.run)
    twin.weight, model.weight = 5, 3
    assert (twin.run(2), model.run(2), alone(2)) == (10, 6, 2)
    assert (twin.run.cache.compiles, model.run.cache.compiles) == (1, 2)


def test_a_shallow_copy_shares_the_object():
    model = Model(WRAPS[0])
    run = copy.copy(model.run)
    model.weight = 4
    assert run(2) == 8


def test_a_function_that_kept_its_own_name_can_be_pickled():
    kernel = specialised(double)
    assert copy.deepcopy(kernel) is kernel
    assert pickled(kernel)(2) == 4


def test_a_compiler_that_cannot_be_pickled_is_left_behind():
    with pytest.warns(UserWarning, match="will not be specialised"):
        twin = pickled(Model(WRAPS[0], lambda fn, x: fn))
    twin.weight = 5
    assert twin.run(2) == 10
