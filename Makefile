# Each target builds the virtual environment that it needs.
VENV ?= .venv

ifeq ($(OS),Windows_NT)
PYTHON ?= python
BIN := $(VENV)/Scripts
else
PYTHON ?= python3
BIN := $(VENV)/bin
endif

.PHONY: lab test lint benchmark

lab: $(VENV)/.installed
	"$(BIN)/workbench" lab --dir notebooks $(ARGS)

test: $(VENV)/.installed-dev
	"$(BIN)/python" -m pytest $(ARGS)

lint: $(VENV)/.installed-dev
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports"

benchmark: $(VENV)/.installed
	"$(BIN)/python" -m pip install torch
	"$(BIN)/python" benchmarks/epoch.py $(ARGS)

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv "$(VENV)"

$(VENV)/.installed: pyproject.toml | $(VENV)/pyvenv.cfg
	"$(BIN)/python" -m pip install --editable .
	@echo done > "$@"

$(VENV)/.installed-dev: pyproject.toml | $(VENV)/pyvenv.cfg
	"$(BIN)/python" -m pip install --editable ".[dev]"
	@echo done > "$@"
