PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin

.PHONY: demo test lint

demo: $(VENV)/.installed
	$(BIN)/alstab demo

test: $(VENV)/.installed-dev
	$(BIN)/pytest -n auto

# mypy and import-linter cannot follow the folder mapping of pyproject.toml,
# so they read a copy that is laid out like the wheel.
lint: $(VENV)/.installed-dev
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
