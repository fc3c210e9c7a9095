# Each target sets up what it needs. PYTHON picks the interpreter for .venv.
PYTHON ?= python3
BIN := .venv/bin
PIP := -m pip install --quiet --no-compile
# For the frameworks' releases that have no build for the newest Python. tests/prove.mk fetches it.
OLDER_PYTHON ?= .venv-3.11/bin/python

.PHONY: demo test lint generate fresh bench clean

demo: .venv/numpy.installed  ## Build the starter with both back ends and try it
	$(BIN)/python examples/demo.py

test: .venv/dev.installed  ## Run the tests
	$(BIN)/python -m pytest -q -n auto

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

bench: .venv/dev.installed  ## Time guardgen beside its peers, and update docs/performance.md
	$(BIN)/python -m benchmarks --save

include tests/prove.mk tests/hosts/torch.mk tests/frameworks/frameworks.mk

clean:
	rm -rf .venv .venv-* generated/c/*.so

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/%.installed: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/python $(PIP) --editable ".[$*]"
	@touch $@
