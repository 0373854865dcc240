PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
# Each is a version, which uv finds or fetches, or the path of an interpreter.
NEWEST_PYTHON ?= 3.15
LOWEST_PYTHON ?= 3.11
ENVIRONMENTS ?= build
TESTS ?= -n auto --dist worksteal
COMPILE := import alstab.registry as r, alstab.learners.precompile as k; k.load_kernels(r.LEARNERS, print)

.PHONY: demo dev kernels test test-bounds test-databases test-install test-newest test-lowest lint freeze-format commands

demo: $(VENV)/.installed
	$(BIN)/alstab demo

dev: $(VENV)/.installed-dev

# Once, and not in each of the tests' processes.
kernels: dev
	$(BIN)/python -m compileall -q alstab cli tests
	$(BIN)/python -c '$(COMPILE)'

test: kernels
	$(BIN)/pytest $(TESTS)

# This starts PostgreSQL and MySQL, from the path or else from conda-forge by micromamba.
test-databases: kernels
	ALSTAB_TEST_SERVERS=1 $(BIN)/pytest tests/databases

# Numba checks no index unless told to. These kernels are cached apart from the usual ones.
test-bounds: dev
	NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=$(abspath build/bounds-checked) $(BIN)/pytest tests/trees tests/stable

test-install:
	.ci/check-install $(PYTHON)

test-newest: WITH_PYTHON = $(NEWEST_PYTHON)
test-newest: RESOLUTION = highest
test-lowest: WITH_PYTHON = $(LOWEST_PYTHON)
test-lowest: RESOLUTION = lowest-direct

# The test tools come second, since they have no lower bounds.
test-newest test-lowest: test-%: $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(WITH_PYTHON) $(ENVIRONMENTS)/$*
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(ENVIRONMENTS)/$* \
		--only-binary :all: --no-binary alstab --resolution $(RESOLUTION) --editable '.[cluster]'
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(ENVIRONMENTS)/$* --editable '.[test]'
	NUMBA_CACHE_DIR=$(abspath $(ENVIRONMENTS)/$*-kernels) sh -c \
		"$(ENVIRONMENTS)/$*/bin/python -c '$(COMPILE)' && $(ENVIRONMENTS)/$*/bin/pytest $(TESTS)"

commands: dev
	$(BIN)/python docs/write_commands.py

freeze-format: dev
	PYTHONPATH=tests $(BIN)/python tests/formats/freeze.py

# mypy and import-linter cannot follow the folder mapping of pyproject.toml,
# so they read a copy that is laid out like the wheel.
lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf build/layout && mkdir -p build/layout
	cp -Rp alstab pyproject.toml build/layout/ && cp -Rp cli schema migrations build/layout/alstab/
	cd build/layout && $(BIN)/mypy --cache-dir ../../.mypy_cache alstab
	cd build/layout && $(BIN)/lint-imports --no-cache
	$(BIN)/pytest --quiet tests/models/test_light_imports.py

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(BIN)/uv: | $(BIN)/python
	$(BIN)/python -m pip install --quiet uv

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@ $(VENV)/.installed
