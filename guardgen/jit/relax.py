"""Stop checking the guards that have never mattered. Unsound, and only ever done on request."""

from collections.abc import Iterable

from guardgen.guards.clauses import Clause, sources_of
from guardgen.guards.guardset import GuardSet


def relaxed(guards: GuardSet, doubtful: Iterable[Clause]) -> GuardSet:
    """Keep the guards on the arguments themselves, and those that have been seen to fail."""
    parameters, kept = {parameter.name for parameter in guards.parameters}, set(doubtful)

    def is_on_argument(clause: Clause) -> bool:
        return any(
            not source.names.isdisjoint(parameters) and ".__" not in source.text
            for source in sources_of(clause)
        )

    return guards.with_clauses(tuple(c for c in guards.clauses if c in kept or is_on_argument(c)))
