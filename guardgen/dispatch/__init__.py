"""The dispatcher that `specialize` and the hosts share: entries that come and go at run time."""

from guardgen.dispatch.dispatcher import Dispatcher
from guardgen.dispatch.entry import Entry

__all__ = ["Dispatcher", "Entry"]
