"""Guards that are generated for this process, and loaded into it with no module on disk."""

from guardgen.inprocess.compiling import compile
from guardgen.inprocess.extension import Extension
from guardgen.inprocess.python import bind_python

__all__ = ["Extension", "bind_python", "compile"]
