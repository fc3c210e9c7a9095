"""Guards that are learnt while a program runs: deduced from a call, or recorded by a tracer."""

from guardgen.evaluate.statistics import Statistics
from guardgen.guards import UnguardableError
from guardgen.guards.guardset import GuardSet
from guardgen.jit import rules as rules
from guardgen.jit.advice import CostlyGuardWarning, RecompileWarning
from guardgen.jit.builder import Builder, Trace
from guardgen.jit.cache import Cache
from guardgen.jit.capturing import capture
from guardgen.jit.compiling import Recompile
from guardgen.jit.policy import Options
from guardgen.jit.registry import register
from guardgen.jit.rules.attributes import guard_attributes
from guardgen.jit.rules.objects import guard_instance
from guardgen.jit.shapes import Shapes
from guardgen.jit.specializing import specialize

__all__ = [
    "Builder",
    "Cache",
    "CostlyGuardWarning",
    "GuardSet",
    "Options",
    "Recompile",
    "RecompileWarning",
    "Shapes",
    "Statistics",
    "Trace",
    "UnguardableError",
    "capture",
    "guard_attributes",
    "guard_instance",
    "register",
    "specialize",
]
