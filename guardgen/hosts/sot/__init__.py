"""Paddle's SOT as a host."""

from guardgen.hosts.sot.host import SotHost as SotHost
