# The torch host on other releases, and under PyTorch's own tests. docs/dynamo.md describes both.

TORCH ?= 2.13
TORCH_VENV := .venv-torch$(TORCH)
FRONT_TESTS := $(if $(filter 2.11 2.12,$(TORCH)),,tests/front)
IN_SUBPROCESSES := tests/hosts/test_torch_processes.py tests/hosts/test_torch_run.py
OWN_TESTS := .venv-pytorch-tests
OWN_FILES := misc functions modules hooks subclasses recompiles unspec decorators optimizers \
	ctx_manager modes aot_autograd activation_checkpointing skip_guard_eval_unsafe
OWN_PYTEST = CFLAGS=-O0 PYTHONPATH=tests/pytorch:tests/front $(TORCH_VENV)/bin/python -m pytest -q --tb=no -W ignore \
	-c /dev/null --rootdir $(OWN_TESTS) --confcutdir $(OWN_TESTS)/test/dynamo -p audit_plugin \
	--continue-on-collection-errors $(OWN_FILES:%=$(OWN_TESTS)/test/dynamo/test_%.py)

.PHONY: test-torch audit-torch

test-torch: $(TORCH_VENV)/installed  ## The host's tests on one release: make test-torch TORCH=2.11
	$(TORCH_VENV)/bin/python -m pytest -q -n $(or $(JOBS),auto) tests/hosts $(FRONT_TESTS) \
		$(if $(QUICK),$(IN_SUBPROCESSES:%=--ignore=%))

audit-torch: $(TORCH_VENV)/installed $(OWN_TESTS)/test  ## PyTorch's own tests, audited; EVERY=10 samples them
	$(OWN_PYTEST) -p first_calls --every $(or $(EVERY),1)
	@echo "Those that failed, again without guardgen:"
	-$(OWN_PYTEST) --stock --last-failed --last-failed-no-failures none

$(OWN_TESTS)/test:
	tests/pytorch/fetch.sh $(OWN_TESTS)

.venv-torch%/installed: pyproject.toml | $(OLDER_PYTHON)
	$(OLDER_PYTHON) -m venv $(@D)
	$(@D)/bin/python $(PIP) --editable ".[test]" "torch==$*.*" transformers expecttest
	@touch $@
