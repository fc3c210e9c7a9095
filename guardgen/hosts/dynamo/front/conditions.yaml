# What the wrappers that a front skips would have asked. Each frame holds if the answers are the
# ones that lead straight on. The thread's dispatch keys and callbacks are read in native/.
imports:
  - torch._C._dynamo.eval_frame as native
  - torch._dynamo.eval_frame as eval_frame
  - torch._guards as tracing
  - torch._inductor.debug as inductor_debug
  - torch.autograd.profiler as profiler
  - torch.compiler as compiler
  - torch.fx._symbolic_trace as fx
  - torch.nn.modules.module as modules
externs: [call_impl, wrapped_call_impl]

x-empty: &empty {len: 0}

x-unobserved: &unobserved
  profiler._is_profiler_enabled: {is: False}
  inductor_debug.RECORD_GRAPH_EXECUTION: {is: False}

x-outermost: &outermost
  eval_frame._stance:
    .stance: {in: [default, fail_on_recompile]}
    .backend: {is: None}
    .skip_guard_eval_unsafe: {is: False}
  native.get_eval_frame_callback(): {is: None}
  native.get_bytecode_debugger_callback(): {is: None}
  tracing._TLS.__dict__.get("tracing_context"): {is: None}

x-no-hooks: &no_hooks
  module.__class__._call_impl: {is: call_impl}
  module.__dict__:
    lacks: _call_impl
    '["_forward_pre_hooks"]': *empty
    '["_forward_hooks"]': *empty
    '["_backward_pre_hooks"]': *empty
    '["_backward_hooks"]': *empty
  modules:
    ._global_forward_pre_hooks: *empty
    ._global_forward_hooks: *empty
    ._global_backward_pre_hooks: *empty
    ._global_backward_hooks: *empty

frames:
  # `disable`, AOTAutograd's runtime wrapper and CompiledFxGraph.__call__, from a release on
  graph_2_13:
    signature: ()
    guards: *unobserved
    where: &not_exporting compiler._is_exporting_flag is False

  graph_2_16:
    signature: ()
    guards: *unobserved
    where: &no_session compiler._SESSIONS_ACTIVE == 0

  # Those, and `compile_wrapper`
  call_2_13:
    signature: ()
    guards: *unobserved
    where: *not_exporting
    entries:
      - guards: *outermost
        where: fx._is_fx_tracing_flag is False

  call_2_14:
    signature: ()
    guards: *unobserved
    where: *not_exporting
    entries: &outermost_in_thread
      - guards: *outermost
        where:
          - not fx._is_fx_tracing_tls.__dict__.get("flag")
          - not eval_frame._force_eager_nested_compile.__dict__.get("depth")

  call_2_16:
    signature: ()
    guards: *unobserved
    where: *no_session
    entries: *outermost_in_thread

  # Module._call_impl, which `module.compile()` compiles
  module_call_impl:
    signature: (module)
    guards: *no_hooks

  # Module.__call__, which `torch.compile(module)` compiles
  module_call:
    signature: (module)
    guards: *no_hooks
    where: module._compiled_call_impl is None

  # OptimizedModule.__call__
  optimized_module:
    signature: (module)
    guards: *no_hooks
    entries:
      - guards:
          module:
            type: eval_frame.OptimizedModule
            ._compiled_call_impl: {is: None}
          modules:
            .Module.__call__: {is: wrapped_call_impl}
            ._global_forward_hooks_always_called: *empty
            ._global_forward_hooks_with_kwargs: *empty
