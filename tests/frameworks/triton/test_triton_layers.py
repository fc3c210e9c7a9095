"""`autotune` and `heuristics`, alone and around each other."""

import itertools
import sys

import pytest
import torch
import triton
from triton_harness import traced
from triton_kernels import X, Y, blocks, copy, fresh, tuned


def test_each_key_gets_its_own_winner_with_its_options(compare, recorder):
    def scenario(launch):
        kernel, half = tuned(fresh(copy)), Y.half()[:0]
        recorder.timings = iter([1, 2, 2, 1, 2, 1])
        for source, n, threads in [(Y, 100, 32), (Y, 200, 64), (half, 100, 64)] * 2:
            (line,), _ = launch(lambda: kernel[blocks](X, source, n))  # noqa: B023
            assert f"block={threads},1,1" in line
            assert (kernel.best_config.kwargs, kernel.nargs) == ({"BLOCK": threads}, None)
        return list(kernel.cache)

    assert compare(scenario).replaced == 3  # and none for a loser


def test_the_key_may_come_by_keyword(compare):
    def scenario(launch):
        kernel = tuned(fresh(copy), key=["n", "source"])
        launch(lambda: kernel[blocks](X, None, n=100))
        launch(lambda: kernel[blocks](n=100, source=None, out=X))
        launch(lambda: kernel[blocks](X, n=200, source=None))
        return list(kernel.cache)

    compare(scenario)


def test_changes_to_the_autotuner_are_seen(compare, recorder):
    def scenario(launch):
        kernel = tuned(fresh(copy))
        changes = [
            lambda: None,
            lambda: kernel.cache.update(dict.fromkeys(kernel.cache, kernel.configs[1])),
            lambda: setattr(kernel.configs[1], "num_warps", 4),
            lambda: kernel.configs[1].kwargs.update(BLOCK=32),
            kernel.cache.clear,
            lambda: kernel.configs.pop(0),
        ]
        last = None
        for change in changes:
            change()
            last, before = launch(lambda: kernel[blocks](X, Y, 100), None), last
            assert last != before

    compare(scenario)


def test_the_hooks_of_tuning_and_of_a_configuration(compare):
    def scenario(launch):
        log = []
        kernel = tuned(fresh(copy), pre_hook=lambda args, reset_only=False: log.append(reset_only))
        launch(lambda: kernel[blocks](X, Y, 100))
        kernel.configs[0].pre_hook = lambda args: log.append(list(args))
        launch(lambda: kernel[blocks](X, Y, 100))
        assert log[-1] == ["out", "source", "n", "grid", "warmup", "BLOCK", *log[-1][6:]]
        return log

    compare(scenario)


def test_a_grid_function_sees_the_autotuner_as_triton_leaves_it(compare):
    def scenario(launch):
        kernel = tuned(fresh(copy))
        launch(lambda: kernel[blocks](X, Y, 100))
        grid = lambda meta: (kernel.nargs["n"], kernel.best_config.num_warps)  # noqa: E731
        assert "grid=100,1,1" in launch(lambda: kernel[grid](X, Y, 100))[0][0]

    compare(scenario)


def test_conflicts_and_keys_that_cannot_be_hashed(compare):
    def scenario(launch):
        kernel = tuned(fresh(copy))
        launch(lambda: kernel[blocks](X, Y, 100))
        assert "multiple values" in launch(lambda: kernel[blocks](X, Y, 100, BLOCK=32))[1][1]
        assert "multiple values" in launch(lambda: kernel[blocks](X, Y, 100, num_warps=1))[1][1]
        assert launch(lambda: kernel[blocks](X, Y, [100]), None)[1][0] is TypeError

    compare(scenario)


def test_heuristics_see_what_triton_shows_them(compare):
    def scenario(launch):
        seen = []

        def noting(heuristic):
            def noted(args):
                seen.append([(name, id(value)) for name, value in args.items()])
                value = heuristic(args)
                args.clear()  # which nobody else may notice
                return value

            return noted

        values = {"BLOCK": lambda args: 16 if args["n"] < 50 else 32}
        values["num_warps"] = lambda args: args["BLOCK"] // 16
        kernel = triton.heuristics({name: noting(it) for name, it in values.items()})(fresh(copy))
        launch(lambda: kernel[blocks](X, Y, 20))
        launch(lambda: kernel[blocks](X, Y, n=100))
        launch(lambda: kernel[blocks](X, Y, BLOCK=64, n=100))  # the heuristic wins
        assert launch(lambda: kernel[blocks](X, Y), None)[1][0] is KeyError
        assert launch(lambda: kernel[blocks](X, Y, 20, 16), None)[1][0] is TypeError
        return seen

    compare(scenario)


def test_a_heuristic_may_set_the_grid(compare):
    kernel = triton.heuristics({"grid": lambda args: (args["n"],)})(fresh(copy))
    compare(lambda launch: "grid=7," in launch(lambda: kernel[(1,)](X, Y, 7, 16))[0][0] or 1 / 0)


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_any_nesting(compare, order):
    layers = [
        lambda inner: tuned(inner, key=[]),
        triton.heuristics({"n": lambda args: args["out"].numel()}),
        triton.heuristics({"source": lambda args: None if args.get("BLOCK") else args["out"]}),
    ]

    def scenario(launch):
        kernel = fresh(copy)
        for layer in order:
            kernel = layers[layer](kernel)
        assert launch(lambda: kernel[blocks](X))[0]
        traced(lambda: kernel[blocks](X), called := set())()
        in_python.append(called & {"run", "all_kwargs"})

    in_python = []
    compare(scenario)
    assert in_python == [{"run", "all_kwargs"}, set()]


def test_subclasses_keep_their_own_run(compare):
    class Counting(triton.runtime.Autotuner):
        runs = 0

        def run(self, *args, **kwargs):
            self.runs += 1
            return super().run(*args, **kwargs)

    class Doubled(triton.Config):
        def all_kwargs(self):
            return super().all_kwargs() | {"num_warps": 2 * self.num_warps}

    def scenario(launch):
        inner = fresh(copy)
        tuner = Counting(inner, inner.arg_names, [Doubled({"BLOCK": 32}, 1)], [], None, None)
        kernel = triton.heuristics({"n": lambda args: 100})(tuner)
        assert "block=64," in launch(lambda: kernel[blocks](X, Y))[0][0]
        return tuner.runs

    compare(scenario)


def test_launches_keep_no_reference(compare, recorder):
    out, source = torch.ones(1000), torch.ones(1000)

    def scenario(launch):
        kernel = triton.heuristics({"n": lambda args: args["out"].numel()})(tuned(fresh(copy)))
        launch(lambda: kernel[blocks](out, source))
        recorder.set(is_recording=0)
        watched = [out, source, blocks, kernel, kernel.fn.best_config, kernel[blocks](out, source)]
        before = [*map(sys.getrefcount, watched)], sys.getallocatedblocks()
        for _ in range(2000):
            kernel[blocks](out, source)
        assert [*map(sys.getrefcount, watched)] == before[0]
        assert sys.getallocatedblocks() < before[1] + 500

    compare(scenario)
