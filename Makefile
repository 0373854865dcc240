PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin

.PHONY: demo dev kernels test test-bounds test-install lint freeze-format commands

demo: $(VENV)/.installed
	$(BIN)/alstab demo

dev: $(VENV)/.installed-dev

# Once, and not in each of the tests' processes.
kernels: dev
	$(BIN)/python -c 'from alstab.trees.warming import warm_up; warm_up(print)'

test: kernels
	$(BIN)/pytest -n auto

# Numba checks no index unless told to. These kernels are cached apart from the usual ones.
test-bounds: dev
	NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=$(abspath build/bounds-checked) $(BIN)/pytest tests/trees

test-install:
	.ci/check-install $(PYTHON)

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

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@ $(VENV)/.installed
