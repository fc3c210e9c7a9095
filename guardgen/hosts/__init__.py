"""Generated guards inside a JIT compiler, in place of its own."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from guardgen.hosts.host import Host

_HOSTS = {
    "torch": ("dynamo", "DynamoHost"),
    "triton": ("triton", "TritonHost"),
    "paddle": ("sot", "SotHost"),
}
_latest: dict[str, Host] = {}


def accelerate(name: str, audit: bool = False) -> Host:
    """Give what the host compiles from now on generated guards, until the result is closed.

    With `audit`, each lookup also runs the host's own guards, and raises AuditError if they
    disagree. While a host is open, asking for it again gives the same one.
    """
    if name not in _HOSTS:
        raise ValueError(f"accelerate takes one of {tuple(_HOSTS)}, not {name!r}")
    host = _latest.get(name)
    if host is None or not host.is_open:
        module, kind = _HOSTS[name]
        host = getattr(import_module(f"{__name__}.{module}"), kind)(audit)
        _latest[name] = host
    elif host.audit != audit:
        raise ValueError(f"{name} is already accelerated with audit={host.audit}: close that first")
    host.open()
    return host
