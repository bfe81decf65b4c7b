PYTHON ?= python3
VENV ?= .venv
WORKSPACE ?= .workspace
PORT ?= 8765
BIN := $(VENV)/bin

.PHONY: run test test-integration lint config-example

run: $(VENV)/.installed
	$(BIN)/openclaw-memory serve --workspace "$(WORKSPACE)" --port $(PORT)

test: $(VENV)/.installed-dev
	$(BIN)/pytest -q -n auto --maxprocesses 4

# Needs real servers. CONTRIBUTING.md lists them, and .ci/run installs them.
test-integration: $(VENV)/.installed-dev
	$(BIN)/pytest -q -o addopts=--import-mode=importlib tests/integration

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

config-example: $(VENV)/.installed
	$(BIN)/python -m openclaw_memory.config.example > config.example.toml

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed. Name it with: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ $(VENV)/.installed
