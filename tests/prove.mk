# The runs that need other interpreters, sanitizers or hours. docs/testing.md describes them.
# QUICK=1 picks the short, seeded form that CI runs.

VERSIONS := 3.10 3.11 3.12 3.13 3.14 3.14t 3.15
PYTEST := -W error -m pytest -q -n $(or $(JOBS),auto)
NO_TORCH := --ignore-glob='*/test_torch*'
SAFETY := tests/witnesses tests/safety
GUARDS := $(SAFETY) tests/dispatch tests/behaviour tests/differential

ifdef QUICK
ROWS := tests/dispatch/test_rows.py tests/dispatch/test_learning.py
CORE := $(SAFETY) --ignore=tests/witnesses/test_subtree_sizes.py
CHECKED := $(ROWS) tests/safety tests/witnesses/test_witness_changes.py tests/witnesses/test_witness_stores.py
SANITIZED := clang-3.15
PYTHONS := $(filter-out 3.11 3.15,$(VERSIONS)) # the leak checks and the sanitizers have those
SHORT := GUARDGEN_EXAMPLES=4 GUARDGEN_CALLS=30000
else
CORE := tests
CHECKED := $(GUARDS)
PYTHONS := $(VERSIONS)
SANITIZED := gcc-3.11 gcc-3.15 clang-3.11 clang-3.15 torch
endif

.PHONY: prove test-pythons test-leaks test-sanitizers test-differential $(VERSIONS:%=test-%)

prove: test-pythons test-leaks test-sanitizers test-differential  ## All that follows

test-pythons: $(PYTHONS:%=test-%)  ## The tests that need no torch, on every interpreter

$(VERSIONS:%=test-%): test-%: .venv-%/installed
	$(SHORT) .venv-$*/bin/python $(PYTEST) $(NO_TORCH) $(CORE)

# A debug build of 3.11 aborts by itself if an allocation fails while an exception unwinds.
test-leaks: .venv-debug/installed .venv-3.11/installed  ## Flat references and memory
	$(SHORT) CFLAGS="-UNDEBUG -O0" .venv-debug/bin/python $(PYTEST) $(NO_TORCH) $(CHECKED) \
		-k 'not missing_note and not allocation'
	GUARDGEN_CALLS=$(if $(QUICK),1000000,10000000) .venv-3.11/bin/python -m pytest -q \
		tests/safety/test_leaks.py -k many_calls

test-differential: .venv-3.11/installed  ## Random specs through the evaluator and both back ends
	GUARDGEN_EXAMPLES=$(or $(SPECS),$(if $(QUICK),5,5000)) .venv-3.11/bin/python $(PYTEST) $(NO_TORCH) tests/differential

# Python itself is not built with the sanitizers, so their runtime is preloaded, but not into the
# compiler. The tests of a missing note read freed memory on purpose.
SANITIZE := $(if $(QUICK),-O0 -Dalways_inline=unused,-O1) -g -fsanitize=address,undefined \
	-fno-sanitize-recover=all -Wall -Wextra -Werror
RUNTIME_gcc = $$(gcc -print-file-name=libasan.so) $$(g++ -print-file-name=libstdc++.so)
RUNTIME_clang = $$(clang -print-file-name=libclang_rt.asan-$$(uname -m).so)
sanitized = $(SHORT) LD_PRELOAD="$(RUNTIME_$1)" ASAN_OPTIONS=detect_leaks=0 PYTHONMALLOC=malloc \
	CC="env -u LD_PRELOAD $1" CXX="env -u LD_PRELOAD g++" CFLAGS="$(SANITIZE)" \
	$2/bin/python $(PYTEST) --capture=sys -k 'not missing_note'

test-sanitizers: $(SANITIZED:%=sanitize-%)  ## AddressSanitizer and UBSan, with gcc and clang

sanitize-gcc-%: .venv-%/installed
	$(call sanitized,gcc,.venv-$*) $(NO_TORCH) $(CHECKED)

sanitize-clang-%: .venv-%/installed
	$(call sanitized,clang,.venv-$*) $(NO_TORCH) $(CHECKED)

sanitize-torch: .venv/dev.installed
	$(call sanitized,gcc,.venv) tests/witnesses/test_torch_witnesses.py

$(VERSIONS:%=.venv-%/bin/python): .venv-%/bin/python:
	@command -v micromamba >/dev/null || \
		{ echo "Python $* comes from conda-forge: install micromamba and put it on PATH" >&2; exit 1; }
	micromamba create --yes --quiet --prefix "$(CURDIR)/.venv-$*" --override-channels --channel conda-forge \
		$(if $(filter %t,$*),python-freethreading=$(*:t=),python=$*) pip

.venv-debug/bin/python:
	@command -v python3.11-dbg >/dev/null || \
		{ echo "this needs a debug build: apt install python3.11-dbg python3.11-venv" >&2; exit 1; }
	python3.11-dbg -m venv .venv-debug

$(VERSIONS:%=.venv-%/installed) .venv-debug/installed: .venv-%/installed: pyproject.toml | .venv-%/bin/python
	.venv-$*/bin/python -W ignore $(PIP) --editable ".[test]"
	@touch $@
