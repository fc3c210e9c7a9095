# All that a launch depends on besides its arguments. Each variant binds this spec to the values
# that it was learnt under, so one extension serves every kernel.
imports: [triton.knobs as knobs]
externs:
  - kernel_debug
  - used_globals
  - debug
  - instrumentation_mode
  - owner            # the kernel that it was compiled from
  - function
  - packed_metadata
  - launch_metadata  # CompiledKernel's method
  - run_property
  - launcher
  - launcher_call
  - launch
  - launch_pdl
  - launch_cooperative_grid

x-kernel: &kernel
  .pre_run_hooks: {len: 0}
  .debug: {equals: !py kernel_debug}
  .used_global_vals: {is: used_globals}

x-knobs: &knobs
  .runtime.debug: {equals: !py debug}
  .runtime.add_stages_inspection_hook: {is: None}
  .compilation.instrumentation_mode: {equals: !py instrumentation_mode}
  .compilation.__dict__:
    any_of:
      - lacks: fpsan_homomorphic_casts
      - '["fpsan_homomorphic_casts"]': {is: False}
  .os.environ._data:
    any_of:
      - lacks: b"TRITON_FPSAN_HOMOMORPHIC_CASTS"
      - '[b"TRITON_FPSAN_HOMOMORPHIC_CASTS"]': {equals: b"0"}

x-no-hook: &no_hook
  any_of:
    - {type: knobs.HookChain, .calls: {len: 0}}
    - {is: None}

frames:
  # Triton would give the arguments the same key as then, and go on to launch.
  is_current:
    signature: (kernel, compiled)
    guards:
      kernel: *kernel
      knobs: *knobs

  # Nor would anything see the launch, or make it otherwise than NVIDIA's launcher did at first.
  is_unwatched:
    signature: (kernel, compiled)
    guards:
      kernel: {is: owner}
      compiled:  # all is reached from here, so that one witness stands for it
        .src.fn: {is: owner, all_of: [*kernel]}
        .module: {is_not: None}
        .function: {equals: !py function}
        .packed_metadata: {equals: !py packed_metadata}
        .launch_metadata.__func__:
          is: launch_metadata
          .__globals__["knobs"]:
            all_of: [*knobs]
            .runtime.launch_enter_hook: *no_hook
            .runtime.launch_exit_hook: *no_hook
        .__class__.__dict__["run"]: {is: run_property}
        ._run:
          is: launcher
          .__class__.__call__: {is: launcher_call}
          .launch: {is: launch}
          .launch_pdl: {equals: !py launch_pdl}
          .launch_cooperative_grid: {equals: !py launch_cooperative_grid}
