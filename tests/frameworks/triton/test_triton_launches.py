"""Grids, options, streams and the driver's answers."""

import itertools

import numpy
import pytest
import torch
import triton
import triton.language as tl
from triton.backends.nvidia.compiler import CUDABackend
from triton_harness import DIRECT, LAUNCHER
from triton_kernels import X, Y, anything, blocks, copy, fill, fresh


def test_grids(compare):
    kernel = fresh(fill)
    usual = [(2,), (2, 3), (2, 3, 4), [5, 6], (2, 3, 4, 5), (True,), (2**31 - 1,)]
    empty = [(0,), (3, 0), (-1,), (-1, -1), (2**16, 2**16)]
    odd = [(numpy.int64(3),), (torch.tensor(3),), torch.Size([3]), range(2, 4)]
    wrong = [(), 3, (2.0,), (2**31,), ("1",)]

    def scenario(launch):
        for grids, route in ((usual, DIRECT), (odd, LAUNCHER)):
            assert all(launch(lambda: kernel[grid](X, 2), route)[0] for grid in grids)  # noqa: B023
        for grid in empty + wrong:
            launch(lambda: kernel[grid](X, 2), LAUNCHER)  # noqa: B023

    compare(scenario)


def test_a_grid_function_gets_every_parameter_once(compare):
    kernel = fresh(fill)

    def scenario(launch):
        seen = []
        launch(lambda: kernel[lambda meta: seen.append(meta) or (len(seen),)](X, 2, num_warps=2))
        assert seen[0] is not seen[1] and type(seen[-1]) is dict
        return [[(name, id(value)) for name, value in meta.items()] for meta in seen]

    compare(scenario)


def test_a_grid_function_that_raises_or_changes_an_argument(compare):
    kernel = fresh(copy)

    def scenario(launch):
        before = launch(lambda: kernel[blocks](X, Y, 100, 16))
        assert launch(lambda: kernel[lambda meta: 1 / 0](X, Y, 100, 16))[1][0] is ZeroDivisionError
        changing = lambda meta: meta.update(n=99) or blocks(meta)  # noqa: E731
        assert launch(lambda: kernel[changing](X, Y, 100, 16), LAUNCHER) != before

    compare(scenario)


def test_options(compare):
    kernel = fresh(fill)
    options = [
        {"num_warps": 1},
        {"num_warps": 8},
        {},
        {"num_stages": 2, "num_warps": 1},
        {"num_warps": 2, "num_stages": 1},
        {"launch_pdl": True},
        {"launch_cooperative_grid": True, "launch_pdl": True, "num_ctas": 2},
        {"debug": True},
        {"debug": False},
        {"extern_libs": {}},
    ]

    def scenario(launch):
        lines = [launch(lambda: kernel[(3,)](X, 2, **it))[0] for it in options * 2]  # noqa: B023
        assert "block=256,1,1" in lines[1][0]
        assert "grid=6,1,1" in lines[6][0] and lines[6][0].count("attribute") == 4

    compare(scenario)


def test_each_device_and_stream(compare, recorder):
    def scenario(launch):
        kernel = fresh(fill)
        for recorder.device, recorder.stream in itertools.product((0, 1, 0), (0, 7, 2**47)):
            (line,), _ = launch(lambda: kernel[(1,)](X, 2))
            assert f"stream={recorder.stream} " in line
            assert kernel[(1,)](X, 2) in kernel.device_caches[recorder.device][0].values()
            recorder.launches()

    compare(scenario)


def test_the_driver_is_asked_anew_each_time(compare, recorder, monkeypatch):
    kernel = fresh(fill)

    def scenario(launch):
        launch(lambda: kernel[(1,)](X, 2))
        with monkeypatch.context() as patch:
            patch.setattr(recorder.driver, "get_current_stream", lambda device: 5)
            assert "stream=5 " in launch(lambda: kernel[(1,)](X, 2))[0][0]
            patch.setattr(recorder.driver, "get_current_device", lambda: 1 / 0)
            assert launch(lambda: kernel[(1,)](X, 2))[1][0] is ZeroDivisionError

    compare(scenario)


def test_the_driver_checks_a_pointer_that_is_not_a_cuda_tensors(compare, recorder):
    kernel = fresh(fill)

    def scenario(launch):
        launch(lambda: kernel[(1,)](X, 2))
        recorder.set(refused_pointer=X.data_ptr())
        lines, (kind, text) = launch(lambda: kernel[(1,)](X, 2), LAUNCHER)
        assert (lines, kind) == ([], ValueError) and "cpu tensor?" in text
        recorder.set(mapped_pointer=Y.data_ptr(), mapped_to=0xABC0)
        assert " 000000000000abc0 " in launch(lambda: kernel[(1,)](Y, 2))[0][0]

    compare(scenario)


def test_a_launch_that_the_driver_refuses(compare, recorder):
    kernel = fresh(fill)

    def scenario(launch):
        launch(lambda: kernel[(1,)](X, 2))
        recorder.set(launch_error=1)
        _, error = launch(lambda: kernel[(1,)](X, 2))
        assert error == (RuntimeError, "Triton Error [CUDA]: the recorder's error")

    compare(scenario)


@triton.jit
def describe(out, source):
    tile = tl.make_tensor_descriptor(source, [16, 16], [16, 1], [8, 8])
    tl.store(out, tl.sum(tile.load([0, 0])))


def test_scratch_memory_comes_from_the_allocator(compare):
    def scenario(launch):
        asked = []
        triton.set_allocator(lambda *request: asked.append(request) or Y)
        for size in (1, 3):
            assert launch(lambda: describe[(size,)](X, X), LAUNCHER)[0]  # noqa: B023
        return asked

    assert "it needs scratch memory" in str(compare(scenario))


def test_warming_up_launches_nothing(compare):
    kernel = fresh(fill)

    def scenario(launch):
        _, compiled = launch(lambda: kernel[(1,)](X, 2))
        assert launch(lambda: kernel.warmup(X, 2, grid=(1,)), None) == ([], compiled)

    compare(scenario)


@pytest.fixture
def another_back_end(recorder, monkeypatch):
    """As AMD's, it has a launcher of its own, and a kernel may assume that a storage is small."""
    calls = []

    class Launcher(recorder.driver.launcher_cls):
        def __call__(self, *args):
            calls.append((args[6].get()["name"], *map(id, args[7:])))
            return super().__call__(*args)

    def specialization(tensor, **options):
        return "D" if tensor.untyped_storage().size() <= 1024 else ""

    monkeypatch.setattr(recorder.driver, "launcher_cls", Launcher)
    monkeypatch.setattr(CUDABackend, "supports_native_tensor_specialization", False)
    monkeypatch.setattr(CUDABackend, "get_tensor_specialization", staticmethod(specialization))
    return calls


def test_another_back_end_has_its_own_key_and_launcher(compare, another_back_end):
    kernel, large = fresh(anything), torch.ones(1024)[:256]

    def scenario(launch):
        another_back_end.clear()
        kernels = [launch(lambda: kernel[(1,)](X, it), LAUNCHER)[1] for it in (Y, large, Y)]  # noqa: B023
        assert kernels[0] == kernels[2] != kernels[1]
        return list(another_back_end)

    compare(scenario)
