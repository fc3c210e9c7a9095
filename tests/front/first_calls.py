"""A pytest plugin, beside tests/pytorch/audit_plugin.py, by which a first call takes its front.

PyTorch's own tests mostly call a compiled function once. So the call that compiles is stopped when
it gets to the graph, before which it has changed nothing, and is made again.
"""

import collections
import contextlib
import types

import pytest
from torch._dynamo.eval_frame import skip_code

from guardgen.hosts.dynamo.front import calls, fronts, plans

totals = collections.Counter()


class Again(BaseException):
    pass


def eager_to_try(native):
    """The native module, with fronts that call again and graphs that need no first call."""

    def front(*parts):
        def call(*args, **kwargs):
            try:
                return shortcut(*args, **kwargs)
            except Again:
                totals["first calls made again"] += 1
            return shortcut(*args, **kwargs)

        skip_code(call.__code__)
        shortcut = native.front(*parts)
        return call

    def graph(stock, *path):
        def call(*inputs):
            return stock(*inputs) if is_primed else ()

        skip_code(call.__code__)
        is_primed, shortcut = False, native.graph(call, *path)
        shortcut()
        is_primed = True
        return shortcut

    return types.SimpleNamespace(**vars(native) | {"front": front, "graph": graph})


@pytest.fixture(scope="session", autouse=True)
def first_calls_take_their_fronts():
    def start_at_once(self, is_audited):
        start(self, is_audited)
        extension = fronts.extension_for(self._release, *self._calls.module_functions)
        extension.load()
        if isinstance(extension.native, types.ModuleType):
            extension.native = eager_to_try(extension.native)
        self._start(extension)

    def use_and_stop_once(plan, *args):
        def stop(*inputs):
            plan._globals[plan._name] = graph
            raise Again

        use(plan, *args)
        totals[plan.words] += 1
        if plan._read_inputs:
            skip_code(stop.__code__)
            graph, plan._globals[plan._name] = plan._globals[plan._name], stop

    start, use = fronts.Fronts.__init__, plans.Plan.use
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fronts.Fronts, "__init__", start_at_once)
        patch.setattr(calls.Calls, "_is_served", lambda *_: True)
        patch.setattr(plans.Plan, "use", use_and_stop_once)
        patch.setattr(fronts, "_noting_failure", contextlib.nullcontext)  # so that it is raised
        yield


def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("fronts")
    terminalreporter.line("\n".join(f"{count:6} {words}" for words, count in totals.most_common()))
