"""A state machine that changes models in any order, and asks the evaluator after each step.

GUARDGEN_EXAMPLES sets the number of runs.
"""

import contextlib
import os

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test
from worlds import LONGEST_WAIT, Model, World

EXAMPLES = int(os.environ.get("GUARDGEN_EXAMPLES", "15"))


def run_machine(catalogue, *modules, examples=EXAMPLES, shrink=True):
    models, names = st.integers(0, 2), st.sampled_from(list(catalogue.parts))
    changes = st.sampled_from(list(catalogue.changes()))
    calls = st.sampled_from([12, 0, 1, 2, 40, LONGEST_WAIT])

    class Machine(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.world = World(catalogue, *modules)
            self.models = [Model(self.world, catalogue.parts) for _ in range(3)]
            self.oracle = self.world.oracle

        def compare(self, name, model):
            for frame in (name, "whole"):
                expected = getattr(self.oracle, frame)(model.root)
                assert set(self.world.answers(frame, model)) == {expected}, "a wrong answer"

        def warm(self, name, calls):
            """The models take turns."""
            for model in self.models * 2:
                self.world.warm(name, model, calls // 2)
                self.world.warm("whole", model, min(calls, 20) // 2)

        @rule(model=models, change=changes, calls=calls, is_rebuilt=st.booleans())
        def change(self, model, change, calls, is_rebuilt):
            model, (name, statement, _) = self.models[model], change
            self.warm(name, calls)
            with contextlib.suppress(Exception):  # an earlier change may be in its way
                model.change(name, statement)
            self.compare(name, model)
            if is_rebuilt:
                model.build(name)
                self.compare(name, model)

        @rule(model=models, name=names, data=st.data())
        def change_one_part_repeatedly(self, model, name, data):
            own = [change for change in catalogue.changes() if change[0] == name]
            harmless = st.lists(st.sampled_from([c for c in own if c[2]]), max_size=2)
            for change in [*data.draw(harmless), data.draw(st.sampled_from(own))]:
                self.change(model, change, 40, is_rebuilt=False)
            self.models[model].build(name)

        @rule(model=models, other=models, name=names)
        def share_a_part(self, model, other, name):
            setattr(self.models[model].root, name, getattr(self.models[other].root, name))
            self.compare(name, self.models[model])

        @rule(model=models, name=names)
        def replace_a_model(self, model, name):
            self.models[model] = None  # so that the next may take its address
            self.models[model] = Model(self.world, catalogue.parts)
            self.compare(name, self.models[model])

    chosen = settings(
        max_examples=examples,
        stateful_step_count=25,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.generate, Phase.shrink] if shrink else [Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(Machine, settings=chosen)
