"""Change one thing at a time under a specialised function, and compare with the plain function.

What to change is found here from a profile of the plain run and from the objects themselves, with
nothing of guardgen's. `prove_specialize.py` applies this to models and kernels.
"""

import contextlib
import copy
import dataclasses
import functools
import sys
import types
from collections import Counter

import numpy as np

import guardgen
from guardgen.jit import UnguardableError

_UNTOUCHED = ("builtins", "sys", "mutations")  # without which this file could not go on


class MissedError(Exception):
    """In place of a compile, whose result would be right."""


@dataclasses.dataclass
class Tally:
    counts: Counter = dataclasses.field(default_factory=Counter)
    faults: list = dataclasses.field(default_factory=list)

    def add(self, outcome, label):
        self.counts[outcome] += 1
        if outcome in ("stale", "refused", "needless"):
            self.faults.append(f"{outcome}: {label}")


OUTCOMES = {
    "seen": "the result changed, and the call compiled",
    "cautious": "the call compiled, since the run reads the value, though the result is the same",
    "kept": "the call hit, and its result was right",
    "untraced": "only the plain run reads it: a fresh compile gives the old result too",
    "stale": "the call hit, and its result was wrong",
    "refused": "deduction raised UnguardableError",
    "needless": "the call compiled for a change to what nothing reads",
}


def prove(fn, args, compiler, roots, backend="python", stride=1):
    """`roots` are the objects whose attributes are changed. Every `stride`th change is tried."""
    is_compiling, tally = [True], Tally()

    def compile_once(fn, *args):
        if not is_compiling:
            raise MissedError
        return compiler(fn, *args)

    plain = functools.partial(outcome_of, fn, args)
    expected, codes = plain(), ran(fn, args)
    kernel = guardgen.specialize(compile_once, backend=backend)(fn)
    for _ in range(3):
        assert same(outcome_of(kernel, args), expected)
    for recompile in list(kernel.cache.recompiles)[1:]:
        tally.add("needless", recompile)
    assert kernel.cache.warm() and kernel.cache.backend == backend
    is_compiling.clear()

    def judge(is_read):
        got, now = outcome_of(kernel, args), plain()
        if got is UnguardableError:
            return "refused"
        if isinstance(got, type):
            return "seen" if not same(now, expected) else "cautious" if is_read else "needless"
        if same(got, now):
            return "kept"
        fresh = outcome_of(lambda *args: compiler(fn, *args)(*args), args)
        return "untraced" if same(fresh, got) else "stale"

    names = {name for code in codes for name in (*code.co_names, *_strings(code))}
    changes = [*of_objects(roots, names), *of_code(codes)]
    for label, is_read, change in changes[::stride]:
        before = _sizes(roots)
        with change():
            outcome = judge(is_read)
        tally.add(outcome, label)
        expected = plain()  # the changed run may have written to a weight
        if not same(outcome_of(kernel, args), expected):
            if _sizes(roots) == before:  # or else the plain run has left its mark, such as a hook
                tally.add("needless", f"after {label} was undone: {kernel.cache.recompiles[-1]}")
            is_compiling.append(True)
            kernel.cache.clear()
            assert same(outcome_of(kernel, args), expected) and kernel.cache.wait()
            is_compiling.clear()
    return tally


def outcome_of(fn, args):
    """The result as an array, or the class of the error."""
    try:
        return np.asarray(fn(*args))
    except Exception as error:
        return type(error)


def same(one, other):
    if isinstance(one, type) or isinstance(other, type):
        return one is other
    return one.shape == other.shape and np.allclose(one, other, atol=1e-6, equal_nan=True)


def ran(fn, args):
    """The globals of each code object that the plain run enters."""
    codes = {}
    sys.setprofile(lambda frame, event, _: codes.setdefault(frame.f_code, frame.f_globals))
    try:
        fn(*args)
    finally:
        sys.setprofile(None)
    return {code: space for code, space in codes.items() if space.get("__name__") not in _UNTOUCHED}


def of_objects(roots, names):
    """Each attribute of each object, and one that is added. What no code names is not read."""
    for path, value in roots.items():
        space = vars(value)
        tables = [space[name] for name in ("_parameters", "_buffers", "_modules") if name in space]
        for table in (space, *tables):
            for name in list(table):
                is_read = (
                    table is not space or name in names or type(value).__eq__ is not object.__eq__
                )
                yield from _changes(f"{path}.{name}", table, name, is_read)
        if type(value).__eq__ is object.__eq__:
            yield f"{path}.unheard_of", False, functools.partial(_set, space, "unheard_of", 1)
        if hasattr(value, "register_forward_hook"):
            hook = functools.partial(value.register_forward_hook, lambda _, __, out: _other(out))
            yield f"{path} gains a hook", True, hook


def of_code(codes):
    """The globals that the code names, the attributes that it names in modules, and methods."""
    places = {}
    for code, space in codes.items():
        named = [space[name] for name in code.co_names if name in space]
        owners = [*named, *(value for value in space.values() if isinstance(value, type))]
        for owner in owners:  # which grows, as with `torch.nn.functional`
            if isinstance(owner, types.ModuleType) and owner.__name__ not in _UNTOUCHED:
                found = (vars(owner).get(name) for name in code.co_names)
                owners += [m for m in found if isinstance(m, types.ModuleType) and m not in owners]
                places |= {(owner.__name__, name): vars(owner) for name in code.co_names}
            elif isinstance(owner, type) and owner.__module__ == space.get("__name__"):
                for name in (*code.co_names, code.co_name):
                    places[f"{owner.__module__}.{owner.__name__}", name] = owner
        places |= {(space.get("__name__"), name): space for name in code.co_names}
    for (prefix, name), owner in places.items():
        if name in (owner if isinstance(owner, dict) else vars(owner)) and name not in _MACHINERY:
            yield from _changes(f"{prefix}.{name}", owner, name, is_read=True)
    for space in {id(space): space for space in codes.values()}.values():
        yield (
            f"{space.get('__name__')}.UNHEARD_OF",
            False,
            functools.partial(_set, space, "UNHEARD_OF", 1),
        )


_MACHINERY = ("__dict__", "__class__", "__name__", "__module__", "__doc__", "__new__")


def _changes(label, owner, name, is_read):
    value = owner[name] if isinstance(owner, dict) else vars(owner)[name]
    if (other := _other(value)) is not value:
        yield label, is_read, functools.partial(_set, owner, name, other)
    if type(value) in (list, dict, set) and value:
        yield f"{label} is emptied", is_read, functools.partial(_emptied, value)
    if type(value) is np.ndarray:
        yield f"{label} is changed in place", is_read, functools.partial(_doubled, value)


def _other(value):
    """Something like the value, which makes a difference wherever the value does."""
    kind = type(value)
    if kind is bool or value is None:
        return not value
    if kind in (int, float, np.ndarray) or isinstance(value, np.number):
        return value * 2 + 1
    if kind is str:
        return value + "_other"
    if kind is tuple:
        return tuple(map(_other, value))
    if kind is property:
        return property(_other(value.fget), value.fset)
    if kind in (staticmethod, classmethod):
        return kind(_other(value.__func__))
    if kind.__name__ in ("Tensor", "Parameter"):
        other = value.detach() * 2 + 1 if value.is_floating_point() else value.flip(-1)
        return kind(other, value.requires_grad) if kind.__name__ == "Parameter" else other
    if hasattr(value, "register_forward_hook") and not isinstance(value, type):
        other = copy.copy(value)
        vars(other)["forward"] = _other(value.forward)
        return other
    if hasattr(value, "py_func"):
        return sys.modules["numba"].njit(lambda x: x + 100)
    if callable(value) and not isinstance(value, type):
        return lambda *args, **kwargs: _other(value(*args, **kwargs))
    return value


def _sizes(roots):
    spaces = [vars(value) for value in roots.values()]
    return [
        len(each) for space in spaces for each in (space, *space.values()) if isinstance(each, dict)
    ]


def _strings(code):
    return [constant for constant in code.co_consts if isinstance(constant, str)]


@contextlib.contextmanager
def _set(owner, name, value):
    is_class = isinstance(owner, type)
    put = functools.partial(type.__setattr__, owner) if is_class else owner.__setitem__
    old = (vars(owner) if is_class else owner).get(name, _set)
    put(name, value)
    try:
        yield
    finally:
        if old is _set:
            del owner[name]
        else:
            put(name, old)


@contextlib.contextmanager
def _emptied(container):
    old = container.copy()
    container.clear()
    try:
        yield
    finally:
        container.clear()
        container.extend(old) if type(container) is list else container.update(old)


@contextlib.contextmanager
def _doubled(array):
    old = array.copy()
    array += array + 1
    try:
        yield
    finally:
        array[...] = old
