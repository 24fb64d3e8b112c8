# Each target builds the virtual environment that it needs.
VENV ?= .venv
TORCH ?= torch==2.13.0

ifeq ($(OS),Windows_NT)
PYTHON ?= python
BIN := $(VENV)/Scripts
else
PYTHON ?= python3
BIN := $(VENV)/bin
endif

# Tests start hundreds of Pythons, each of which would otherwise compile all that it imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: lab docs test test-long test-browser test-oldest test-arm test-wine lint cuda-tools kubo benchmark golden

lab:
	$(PYTHON) lab.py --venv "$(VENV)" $(ARGS)

docs: $(VENV)/.installed-dev
	"$(BIN)/python" -m mkdocs build --strict $(ARGS)

test: $(VENV)/.installed-dev
	"$(BIN)/python" -m pytest -n 2 --dist loadfile $(ARGS)

test-long: $(VENV)/.installed-torch
	"$(BIN)/python" -m pytest -n 2 --dist loadfile -m "(long or hypothesis) and not gpu" --hypothesis-profile thorough --ignore tests/browser $(ARGS)

# One at a time, since a browser and a kernel need a core each.
test-browser: $(VENV)/.installed-dev
	"$(BIN)/python" -m pytest -m long tests/browser $(ARGS)

test-oldest: $(VENV)/oldest/.installed
	"$(VENV)/oldest/bin/python" -m pytest $(ARGS)

# The kernels, the run folders and a first run, on other machines that are emulated here.
ELSEWHERE ?= tests/backend/cpu tests/base tests/runs/storage tests/cli/test_commands.py notebooks/01-first-run.ipynb

test-arm: $(VENV)/arm/.installed
	"$(VENV)/arm/bin/python" -m pytest --hypothesis-profile emulated --timeout 3600 --nbval-kernel-startup-timeout 600 $(ELSEWHERE) $(ARGS)

test-wine: $(VENV)/wine/.installed
	"$(VENV)/wine/bin/python" -m pytest $(ELSEWHERE) $(ARGS)

lint: $(VENV)/.installed-dev
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports"

cuda-tools: $(VENV)/.installed-dev
	"$(BIN)/python" -m pip install --editable ".[cuda-tools]"

kubo: | $(VENV)/.installed-dev
	test -x "$(VENV)/kubo/bin/ipfs" || micromamba create -y -q -p "$(abspath $(VENV))/kubo" -c conda-forge kubo

# Numba is for the first release, whose start is timed too.
benchmark: $(VENV)/.installed-dev $(VENV)/peers/.installed $(VENV)/mxnet/.installed
	"$(BIN)/python" -m pip install --quiet numba
	"$(BIN)/python" benchmarks/training.py --peers "$(VENV)/peers/bin/python" --mxnet "$(VENV)/mxnet/bin/python" $(ARGS)

golden: $(VENV)/.installed-dev $(VENV)/mxnet/.installed
	"$(VENV)/mxnet/bin/python" scripts/golden_mxnet.py "$(WORKBENCH_TEST_DATA)/mxnet/examples"
	"$(VENV)/mxnet/bin/python" scripts/golden_sequences_mxnet.py
	"$(VENV)/mxnet/bin/python" scripts/golden_compat_mxnet.py
	"$(BIN)/python" -m pip install $(TORCH) timm transformers
	"$(BIN)/python" scripts/golden_pytorch.py
	"$(BIN)/python" scripts/golden_sequences_pytorch.py
	"$(BIN)/python" scripts/golden_backbones.py
	MXNET_PYTHON="$(abspath $(VENV))/mxnet/bin/python" "$(BIN)/python" -m pytest tests/with_mxnet/check_both_ways.py

$(VENV)/peers/.installed:
	$(PYTHON) -m venv "$(@D)"
	"$(@D)/bin/pip" install $(TORCH) jax==0.10.2
	@echo done > "$@"

# MXNet needs an old NumPy, and so Python 3.11 and an environment of its own.
$(VENV)/mxnet/.installed:
	python3.11 -m venv "$(@D)"
	"$(@D)/bin/pip" install mxnet==1.9.1 numpy==1.23.5
	@echo done > "$@"

# The lowest version of each dependency that pyproject.toml allows. pip cannot choose those.
$(VENV)/oldest/.installed: pyproject.toml
	python3.11 -m venv --clear "$(@D)"
	"$(@D)/bin/pip" install uv
	"$(@D)/bin/uv" pip install --python "$(@D)/bin/python" --resolution lowest-direct --editable ".[dev]"
	@echo done > "$@"

$(VENV)/arm/.installed $(VENV)/wine/.installed: $(VENV)/%/.installed: scripts/elsewhere/%.sh pyproject.toml | $(VENV)/.installed-dev
	PATH="$(abspath $(BIN)):$$PATH" $< "$(@D)"
	@echo done > "$@"

$(VENV)/.installed: pyproject.toml
	$(PYTHON) scripts/environment.py "$(VENV)"

$(VENV)/.installed-dev: pyproject.toml
	$(PYTHON) scripts/environment.py "$(VENV)" dev

# For the tests that watch a PyTorch loop. The workbench itself never imports it.
$(VENV)/.installed-torch: $(VENV)/.installed-dev
	"$(BIN)/python" -m pip install $(TORCH)
	@echo done > "$@"
