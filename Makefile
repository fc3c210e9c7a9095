# Each target sets up what it needs. PYTHON picks the interpreter for .venv.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --editable

.PHONY: demo test test-paddle test-mindspore lint generate fresh bench bench-paddle bench-mindspore clean

demo: .venv/numpy.installed  ## Build the starter with both back ends and try it
	$(BIN)/python examples/demo.py

test: .venv/dev.installed  ## Run the tests
	$(BIN)/python -m pytest -q -n auto

test-paddle test-mindspore: test-%: .venv-%/installed  ## Test against that framework
	.venv-$*/bin/python -m pytest -q tests/frameworks/$*

lint: .venv/dev.installed  ## ruff on everything, mypy on the source
	$(BIN)/ruff check .
	$(BIN)/ruff format --check --quiet .
	$(BIN)/mypy

generate: .venv/dev.installed  ## Rebuild generated/ from examples/
	$(BIN)/guardgen build examples -o generated
	$(BIN)/guardgen build examples -o generated/c --backend c

fresh: .venv/dev.installed  ## Fail if generated/ is out of date
	$(BIN)/guardgen build --check examples -o generated
	$(BIN)/guardgen build --check examples -o generated/c --backend c

bench: .venv/dev.installed .venv/bench.installed  ## Time guardgen beside its peers, and update docs/performance.md
	$(BIN)/python -m benchmarks --save

bench-paddle: .venv-paddle/installed  ## The same, for Paddle
	.venv-paddle/bin/python -m benchmarks --save paddle_host

bench-mindspore: .venv-mindspore/installed  ## The same, for MindSpore
	.venv-mindspore/bin/python -m benchmarks --save mindspore_guards

include tests/prove.mk

clean:
	rm -rf .venv .venv-* generated/c/*.so

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/%.installed: pyproject.toml | .venv/pyvenv.cfg
	$(INSTALL) ".[$*]"
	@touch $@

.venv-%/installed: pyproject.toml
	$(PYTHON) -m venv .venv-$*
	.venv-$*/bin/python -m pip install --quiet --no-compile --editable ".[test-$*]"
	@touch $@
