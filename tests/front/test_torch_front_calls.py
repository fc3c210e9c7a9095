"""A front gives the frame and the cache entry that Python and Dynamo would have."""

import copy
import functools
import gc
import inspect
import io
import pickle
import threading
import weakref

import pytest
import torch
from fronting import Scale, by_front, by_torch, double, notes, warmed, watched
from torch.testing import assert_close

import guardgen

X = torch.arange(3.0)
OFFSET = torch.ones(3)

compile = functools.partial(torch.compile, backend="eager")


def test_every_kind_of_parameter_is_bound_as_python_binds_it(host):
    def mix(a, /, b, c=2, *rest, d, e=5, **others):
        return a * b + c + sum(rest) + d * e + others.get("a", 0)

    compiled = compile(mix, dynamic=False)
    by_name = {"".join(["d"]): X, "b": 3}
    for args, kwargs in [((X,), by_name), ((X, 3, 4, X + 1, 7), {"e": 6, "d": 2, "a": X + 2})]:
        warmed(host, compiled, *args, **kwargs)
        assert_close(by_front(compiled, *args, **kwargs), mix(*args, **kwargs))
    for args, kwargs in [((X,), {"d": X}), ((X, 3), {"b": 3, "d": X}), ((X, 3), {})]:
        with pytest.raises(TypeError, match=r"mix\(\) (missing|got multiple)"):
            compiled(*args, **kwargs)


def test_defaults_cells_globals_and_code_are_read_on_each_call(host, monkeypatch):
    factor = torch.full((3,), 2.0)

    def affine(x, bias=torch.zeros(3)):  # noqa: B008
        return x * factor + bias + OFFSET

    compiled = warmed(host, compile(affine), X)
    factor, affine.__defaults__ = factor + 1, (X + 5,)
    monkeypatch.setitem(globals(), "OFFSET", X * 7)
    assert_close(by_front(compiled, X), X * 3 + X + 5 + X * 7)
    affine.__code__ = (lambda x, bias: x - factor).__code__
    assert_close(by_torch(compiled, X), X - 3)


def test_side_effects_and_closures_of_the_rewritten_code_are_kept(host):
    log = {"last": None}

    def step(x):
        log["last"] = y = x + 1
        return lambda: (x, y)

    compiled = warmed(host, compile(step), X)
    x, y = by_front(compiled, other := X + 4)()
    assert x is other and y is log["last"]
    assert_close(y, X + 5)


def test_a_function_compiled_before_accelerate_stays_the_same_object(host):
    host.close()
    compiled = compile(double)
    before = inspect.signature(compiled), dict(vars(compiled)), compiled.__code__
    with guardgen.accelerate("torch") as second:
        assert_close(by_front(warmed(second, compiled, X), X), X * 2)
        assert inspect.isfunction(compiled)
        assert (inspect.signature(compiled), vars(compiled)) == before[:2]
    assert compiled.__code__ is before[2] and compiled.__kwdefaults__ is None
    result, names = watched(compiled, X)
    assert_close(result, X * 2)
    assert "_fn" in names


def test_a_compiled_method_binds(host):
    class Adder:
        def __init__(self, amount):
            self.amount = amount

        @compile
        def add(self, x):
            return x + self.amount

    warmed(host, Adder(X + 1).add, X)
    assert_close(by_front(Adder(X + 2).add, X), X + X + 2)


def test_layers_compiled_one_by_one_share_an_entry_and_keep_their_weights(host):
    layers = [Scale(float(n)) for n in range(3)]
    for layer in layers:
        layer.compile(backend="eager")
    warmed(host, layers[0], X)
    assert_close([by_front(layer, X) for layer in layers], [X * 0, X, X * 2])
    assert host.report().replaced == 1


@pytest.mark.parametrize("make", [Scale, lambda: torch.nn.Sequential(Scale())])
def test_a_module_follows_its_parameters_and_its_forward(host, make):
    model = make()
    compiled = warmed(host, compile(model), X)
    *_, scale = model.modules()
    scale.weight = torch.nn.Parameter(X + 1)
    assert_close(by_front(compiled, X), X * (X + 1))
    scale.forward = lambda x: -x
    assert_close(compiled(X), -X)


@pytest.mark.filterwarnings("ignore:Using `torch.compile.module.` when there are global hooks")
@pytest.mark.filterwarnings("ignore:The .grad attribute of a Tensor that is not a leaf")
def test_hooks_added_later_run(host):
    model = Scale()
    compiled = warmed(host, compile(model), X)
    everywhere = torch.nn.modules.module
    for register, hook, expected in [
        (model.register_forward_hook, lambda m, args, y: y + 1, X * 2 + 1),
        (model.register_forward_pre_hook, lambda m, args: args[0] + 1, X * 2 + 2),
        (compiled.register_forward_hook, lambda m, args, y: y + 3, X * 2 + 3),
        (compiled.register_forward_pre_hook, lambda m, args: args[0] + 2, X * 2 + 4),
        (everywhere.register_module_forward_hook, lambda m, args, y: y + 1, X * 2 + 2),
    ]:
        with register(hook):
            assert_close(compiled(X), expected)
        assert_close(by_front(compiled, X), X * 2)
    seen = []
    with model.register_full_backward_hook(lambda *_: seen.append(True)):
        compiled(X.clone().requires_grad_()).sum().backward()
    assert seen


def test_a_decorator_that_copies_the_defaults_of_forward_still_runs(host):
    compiled = warmed(host, compile(Scale()), X)
    inner = compiled.forward
    compiled.forward = functools.wraps(inner)(lambda x: inner(x) + 1)
    compiled.forward.__kwdefaults__ = inner.__kwdefaults__
    assert_close(by_front(compiled, X), X * 2 + 1)


def test_a_compiled_module_is_saved_and_copied_as_before(host):
    compiled = warmed(host, compile(Scale()), X)
    assert type(compiled) is torch._dynamo.OptimizedModule
    assert list(compiled.state_dict()) == ["_orig_mod.weight"]
    assert compiled.__call__.__name__ == "__call__"
    twin = copy.deepcopy(compiled)
    twin.weight.data.fill_(5)
    assert_close([twin(X), by_front(compiled, X)], [X * 5, X * 2])
    torch.save(compiled.state_dict(), file := io.BytesIO())
    twin.load_state_dict(torch.load(io.BytesIO(file.getvalue())))
    assert_close(twin(X), X * 2)


def test_a_compiled_module_is_pickled_as_before(host):
    compiled = warmed(host, torch.compile(Scale(), backend=unchanged), X)
    assert_close(pickle.loads(pickle.dumps(compiled))(X), X * 2)


def test_a_modules_call_is_copied_and_weakly_held_as_a_function_is(host):
    compiled = warmed(host, compile(Scale()), X)
    call = type(compiled).__call__
    assert copy.deepcopy(call) is pickle.loads(pickle.dumps(call)) is call
    assert_close(by_front(weakref.WeakMethod(compiled.__call__)(), X), X * 2)
    reference = weakref.ref(call)
    del call
    host.close()
    assert reference() is None


def unchanged(graph, inputs):
    return graph.forward


class Numbered:
    """A back end whose results tell which graph ran."""

    def __init__(self):
        self.count = 0

    def __call__(self, graph, inputs):
        self.count += 1
        return functools.partial(lambda number, *_: (torch.tensor(number),), self.count)


@pytest.mark.parametrize("is_lru", [True, False])
def test_of_entries_that_overlap_the_one_that_dynamo_would_take_runs(host, is_lru):
    def pick(x):
        return x + 1 if x.shape[0] < 8 else x - 1

    def play(wait):
        torch._dynamo.reset()
        compiled, chosen = torch.compile(pick, backend=Numbered()), []
        for size in (4, 5, 9, 4, 9, 5, 4, 1, 4, 9, 4, 1, 5):
            chosen.append(compiled(torch.ones(size)).item())
            wait()
        by_size = torch._dynamo.eval_frame._debug_get_cache_entry_list(pick)
        return chosen, [str(entry.compile_id) for entry in by_size], compiled

    torch._C._dynamo.eval_frame._set_lru_cache(is_lru)
    try:
        *ours, compiled = play(host.wait)
        by_front(compiled, torch.ones(9))
        host.close()
        *expected, _ = play(lambda: None)
    finally:
        torch._C._dynamo.eval_frame._set_lru_cache(True)
    assert ours == expected


def test_another_back_end_or_region_has_entries_of_its_own(host):
    first = warmed(host, torch.compile(double, backend=Numbered()), X)
    assert_close(by_torch(compile(double), X), X * 2)
    assert first(X) == by_front(first, X) == 1
    backend = Numbered()
    regions = [torch.compile(double, backend=backend, isolate_recompiles=True) for _ in range(2)]
    assert [by_front(warmed(host, region, X), X) for region in regions] == [1, 2]


def test_reset_drops_the_front_and_frees_the_graph(host):
    compiled = warmed(host, torch.compile(double, backend=(backend := Numbered())), X)
    (name,) = torch._dynamo.eval_frame._debug_get_cache_entry_list(double)[0].code.co_names[:1]
    graph = weakref.ref(inspect.unwrap(double.__globals__[name]))
    torch._dynamo.reset()
    gc.collect()
    assert graph() is None
    assert by_torch(compiled, X) == backend.count == 2


def test_a_skipped_function_runs_eagerly(host):
    def triple(x):
        return x * 3

    compiled = warmed(host, torch.compile(triple, backend=Numbered()), X)
    torch._dynamo.eval_frame.skip_code(triple.__code__)
    assert_close(compiled(X), X * 3)


def test_a_model_and_its_arguments_are_freed(host):
    model, x = Scale(), X.clone()
    model.compile(backend="eager")
    by_front(warmed(host, model, X), x)
    references = weakref.ref(x), weakref.ref(model)
    del x, model
    assert references[0]() is None
    gc.collect()
    assert references[1]() is None


def test_a_forward_that_was_replaced_is_freed(host):
    def adding(amount):
        return lambda x: x + amount

    model, amount = Scale(), X.clone()
    model.forward, reference = adding(amount), weakref.ref(amount)
    model.compile(backend="eager")
    assert_close(by_front(warmed(host, model, X), X), X * 2)
    del model.forward, amount
    gc.collect()
    assert reference() is None


def test_threads_share_a_front(host):
    compiled, wrong = warmed(host, compile(Scale()), X), []

    def work(x):
        wrong.extend(x for _ in range(300) if not torch.equal(compiled(x), x * 2))

    threads = [threading.Thread(target=work, args=(X + n,)) for n in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert not wrong and host.report().calls > 1200


def test_a_graph_break_keeps_the_lookup_and_loses_the_other_wrappers(host):
    def broken(x):
        y = x + 1
        torch._dynamo.graph_break()
        return y * 2

    result, names = watched(warmed(host, torch.compile(broken, backend="aot_eager"), X), X)
    assert names.count("compile_wrapper") == 1  # with no front before it, which could only miss
    assert_close(result, X * 2 + 2)
    assert not {"_fn", "runtime_wrapper"} & {*names}
    first, second = notes(host)
    assert "since it has a graph break" in first and "since it follows a graph break" in second


def test_a_numpy_argument_keeps_dynamos_bytecode(host):
    array = X.numpy()
    compiled = warmed(host, compile(lambda a: a * 2), array)
    assert by_front(compiled, array).tolist() == [0, 2, 4]
    assert "only that can gather the inputs" in notes(host)[0]


def test_a_layer_compiled_after_the_front_was_built_has_it_at_once(host):
    warmed(host, compile(Scale()), X)
    assert_close(by_front(compile(Scale(3.0)), X), X * 3)
