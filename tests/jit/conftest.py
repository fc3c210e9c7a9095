import pytest
from specialising import specialised


@pytest.fixture(params=["entry", "python", "c"])
def primed(request):
    """`primed(fn, *args)` has served that call, and now does so from each kind of dispatcher."""

    def prime(fn, /, *args, **options):
        kernel = specialised(fn, backend="c" if request.param == "c" else "python", **options)
        kernel(*args)
        if request.param != "entry":
            assert kernel.cache.warm()
            assert kernel.cache.backend == request.param
        return kernel

    return prime
