"""Fronts: from a call of a compiled function or module straight to the compiled code."""

from guardgen.hosts.dynamo.front.fronts import Fronts
from guardgen.hosts.dynamo.front.plans import Holds

__all__ = ["Fronts", "Holds"]
