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
latest: dict[str, Host] = {}
opened_by_run: set[str] = set()


def accelerate(name: str, audit: bool = False) -> Host:
    """Give what the host compiles from now on generated guards, until the result is closed.

    With `audit`, each lookup also runs the host's own guards, and raises AuditError if they
    disagree. While a host is open, asking for it again gives the same one.
    """
    if name not in _HOSTS:
        raise ValueError(f"accelerate takes one of {tuple(_HOSTS)}, not {name!r}")
    host = latest.get(name)
    if host and host.is_open and host.audit != audit:
        if name not in opened_by_run:
            raise ValueError(
                f"{name} is already accelerated with audit={host.audit}: close that first"
            )
        if audit:  # the program's wish for an audit counts, and so does that of `guardgen run`
            while host.is_open:
                host.close()
    if host is None or not host.is_open:
        module, kind = _HOSTS[name]
        host = latest[name] = getattr(import_module(f"{__name__}.{module}"), kind)(audit)
        if name in opened_by_run:
            host.open()
    host.open()
    return host
