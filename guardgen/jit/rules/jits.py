"""What another JIT or an operator library has made. Each checks its own state, as a whole."""

from guardgen.jit.builder import Trace
from guardgen.jit.registry import register

register(
    *("numba.core.dispatcher._DispatcherBase", "numba.core.ccallback.CFunc"),
    *("numba.np.ufunc.dufunc.DUFunc", "numba.np.ufunc.gufunc.GUFunc"),
    *("numba.core.extending._Intrinsic", "numba.core.types.abstract.Type"),
    *("triton.runtime.jit.KernelInterface", "jaxlib._jax.PjitFunction"),
    *("torch._ops.OpOverloadPacket", "torch._ops.OperatorBase", "torch._ops._OpNamespace"),
    *("torch._library.custom_ops.CustomOpDef", "torch.fx.graph.Graph"),
    *(
        "torch.jit.ScriptFunction",
        "torch.jit.torch.jit.ScriptFunction",
        "torch.ScriptMethod",
        "torch.ScriptModule",
    ),
)(Trace.guard_identity)
