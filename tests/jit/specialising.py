"""What the tests of `specialize` share."""

import guardgen


def baking(fn, /, *args, **kwargs):
    """The most eager compiler there can be: it bakes in the answer itself."""
    answer = fn(*args, **kwargs)
    return lambda *args, **kwargs: answer


def unchanged(fn, /, *args, **kwargs):
    return fn


def specialised(fn, compiler=unchanged, **options):
    return guardgen.specialize(compiler, **{"backend": "python", **options})(fn)


def compiles(kernel, /, *args, **kwargs):
    """Make the call, and say whether it needed the compiler."""
    before = kernel.cache.compiles
    kernel(*args, **kwargs)
    return kernel.cache.compiles > before


def ignore(value):
    pass
