"""Specs that are made while a program runs: a tracer records guards on the values that it reads."""

from guardgen.guards.builder import Builder
from guardgen.guards.guardset import GuardSet
from guardgen.guards.trace import Trace, UnguardableError

__all__ = ["Builder", "GuardSet", "Trace", "UnguardableError"]
