"""Compare each of a gate's answers with that of Dynamo's tree."""

from collections.abc import Callable
from typing import Any

from guardgen.errors import AuditError
from guardgen.hosts.dynamo.extensions import GATE
from guardgen.hosts.dynamo.gate import Gate
from guardgen.runtime.secrets import redacted


class Auditor:
    """Dynamo swallows what a guard raises. So every entry misses, and the compile raises."""

    def __init__(self) -> None:
        self._disagreement: str | None = None

    def check(
        self,
        function: str,
        tree: Any,
        answer: Callable[[Gate, dict[str, Any]], bool],
        gate: Gate,
        frame_locals: dict[str, Any],
    ) -> bool:
        if not self._disagreement:
            ours = GATE.load().weigh(gate, frame_locals)
            if ours is not None and (words := _disagreement(tree, frame_locals, ours)):
                self._disagreement = f"in {function}, {words}"
        return not self._disagreement and answer(gate, frame_locals)

    def raise_disagreement(self) -> None:
        words, self._disagreement = self._disagreement, None
        if words:
            raise AuditError(words)


def _disagreement(tree: Any, frame_locals: dict[str, Any], ours: bool) -> str | None:
    """The tree's quick check skips what is in unchanged dicts, so the thorough one has a say."""
    if tree.check(frame_locals) == ours:
        return None
    thorough = tree.check_verbose(frame_locals)
    if ours:
        return redacted(
            f"Dynamo rejects a call that guardgen accepts: {thorough.verbose_code_parts}"
        )
    return "Dynamo accepts a call that guardgen rejects" if thorough.result else None
