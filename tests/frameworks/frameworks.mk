# The tests and benchmarks that need a framework of their own. docs/testing.md describes them.

OLDER_TRITONS := 3.6 3.7 3.8
APART := paddle mindspore jax cupy
IN_TRITON := $(addprefix tests/frameworks/triton/test_triton_,arguments.py launches.py layers.py state.py)

.PHONY: $(APART:%=test-%) test-triton $(OLDER_TRITONS:%=test-triton-%) test-cuda
.PHONY: bench-paddle bench-mindspore bench-triton bench-cuda

$(APART:%=test-%): test-%: .venv-%/installed  ## Test against that framework
	.venv-$*/bin/python -m pytest -q tests/frameworks/$*

test-triton test-cuda: test-%: .venv/dev.installed .venv/kernels.installed  ## With no GPU, and with one
	$(BIN)/python -m pytest -q -n $(or $(JOBS),auto) tests/frameworks/$*

$(OLDER_TRITONS:%=test-triton-%): test-triton-%: .venv-triton%/installed .venv-torch2.13/installed
	PYTHONPATH=.venv-triton$* .venv-torch2.13/bin/python -m pytest -q -n $(or $(JOBS),auto) $(IN_TRITON)

bench-paddle: .venv-paddle/installed
	.venv-paddle/bin/python -m benchmarks --save paddle_host

bench-mindspore: .venv-mindspore/installed
	.venv-mindspore/bin/python -m benchmarks --save mindspore_guards

bench-triton: .venv-triton-bench/installed .venv-torch2.13/installed
	PYTHONPATH=.venv-triton-bench FBTRITON=.venv-triton-bench/fbtriton \
		.venv-torch2.13/bin/python -m benchmarks --save triton_host

bench-cuda: .venv/dev.installed .venv/kernels.installed
	$(BIN)/python -m benchmarks cuda

.venv-paddle/installed .venv-mindspore/installed: .venv-%/installed: pyproject.toml | $(OLDER_PYTHON)
	$(OLDER_PYTHON) -m venv .venv-$*
	.venv-$*/bin/python $(PIP) --editable ".[test-$*]"
	@touch $@

.venv-jax/installed .venv-cupy/installed: .venv-%/installed: pyproject.toml
	$(PYTHON) -m venv .venv-$*
	.venv-$*/bin/python $(PIP) --editable ".[test-$*]"
	@touch $@

# Another Triton is a folder to put on PYTHONPATH, so that they all share one torch.
$(OLDER_TRITONS:%=.venv-triton%/installed): .venv-triton%/installed: | $(OLDER_PYTHON)
	$(OLDER_PYTHON) $(PIP) --no-deps --target $(@D) "triton==$*.*"
	@touch $@

.venv-triton-bench/installed: | $(OLDER_PYTHON)
	$(OLDER_PYTHON) $(PIP) --no-deps --target $(@D) triton liger-kernel
	$(OLDER_PYTHON) $(PIP) --no-deps --target $(@D)/fbtriton fbtriton
	@touch $@
