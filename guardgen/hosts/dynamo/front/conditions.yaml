# What the wrappers that a front skips would have asked. Each frame holds if the answers are the
# ones that lead straight on. The thread's dispatch keys and callbacks are read in native/.
# Plain variables are reached from `torch`, so that one witness stands for them all.
imports:
  - torch
  - torch._inductor.debug
  - torch._C._dynamo.eval_frame as native
  - torch._dynamo.eval_frame as eval_frame
  - torch._guards as tracing
  - torch.fx._symbolic_trace as fx
externs: [call_impl, wrapped_call_impl]

x-empty: &empty {len: 0}

x-unobserved: &unobserved
  .autograd.profiler._is_profiler_enabled: {is: False}
  ._inductor.debug.RECORD_GRAPH_EXECUTION: {is: False}

x-not-exporting: &not_exporting {.compiler._is_exporting_flag: {is: False}}
x-no-session: &no_session {.compiler._SESSIONS_ACTIVE: {equals: 0}}

x-usual-stance: &usual_stance
  ._dynamo.eval_frame._stance:
    .stance: {in: [default, fail_on_recompile]}
    .backend: {is: None}
    .skip_guard_eval_unsafe: {is: False}

x-outermost: &outermost
  - guards:
      tracing._TLS.__dict__:
        any_of: [{lacks: tracing_context}, {'["tracing_context"]': {is: None}}]
    where:
      - native.get_eval_frame_callback() is None
      - native.get_bytecode_debugger_callback() is None

x-outermost-since-2-14: &outermost_since_2_14
  - guards:
      fx._is_fx_tracing_tls.__dict__:
        any_of: [{lacks: flag}, {'["flag"]': {is: False}}]
      eval_frame._force_eager_nested_compile.__dict__:
        any_of: [{lacks: depth}, {'["depth"]': {equals: 0}}]
    entries: *outermost

x-no-global-hooks: &no_global_hooks
  .nn.modules.module:
    ._global_forward_pre_hooks: *empty
    ._global_forward_hooks: *empty
    ._global_forward_hooks_always_called: *empty
    ._global_forward_hooks_with_kwargs: *empty
    ._global_backward_pre_hooks: *empty
    ._global_backward_hooks: *empty

x-no-hooks: &no_hooks
  .__class__._call_impl: {is: call_impl}
  .__dict__:
    lacks: _call_impl
    '["_forward_pre_hooks"]': *empty
    '["_forward_hooks"]': *empty
    '["_backward_pre_hooks"]': *empty
    '["_backward_hooks"]': *empty

x-not-compiled-in-place: &not_compiled_in_place {._compiled_call_impl: {is: None}}

frames:
  # `disable`, AOTAutograd's runtime wrapper and CompiledFxGraph.__call__, from a release on
  graph_2_13:
    signature: ()
    guards:
      torch: {all_of: [*unobserved, *not_exporting]}

  graph_2_16:
    signature: ()
    guards:
      torch: {all_of: [*unobserved, *no_session]}

  # Those, and `compile_wrapper`
  call_2_13:
    signature: ()
    guards:
      torch:
        all_of: [*unobserved, *not_exporting, *usual_stance]
        .fx._symbolic_trace._is_fx_tracing_flag: {is: False}
    entries: *outermost

  call_2_14:
    signature: ()
    guards:
      torch: {all_of: [*unobserved, *not_exporting, *usual_stance]}
    entries: *outermost_since_2_14

  call_2_16:
    signature: ()
    guards:
      torch: {all_of: [*unobserved, *no_session, *usual_stance]}
    entries: *outermost_since_2_14

  # Module._call_impl, which `module.compile()` compiles
  module_call_impl:
    signature: (module)
    guards:
      module: *no_hooks
      torch: *no_global_hooks

  # Module.__call__, which `torch.compile(module)` compiles
  module_call:
    signature: (module)
    guards:
      module: {all_of: [*no_hooks, *not_compiled_in_place]}
      torch: *no_global_hooks

  # OptimizedModule.__call__, with the Module.__call__ that it inherits
  optimized_module:
    signature: (module)
    guards:
      module:
        type: torch._dynamo.OptimizedModule
        all_of: [*no_hooks, *not_compiled_in_place]
      torch:
        all_of: [*no_global_hooks]
        .nn.Module.__call__: {is: wrapped_call_impl}
