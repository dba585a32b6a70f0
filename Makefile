# Each target sets up what it needs in .venv. Python 3.11 or newer is all that has to be there.

PYTHON ?= python3
VENV ?= .venv
WORKERS ?= 2

BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet
TESTED_TORCH := 2.13.0

.PHONY: help install demo ui test lint format clean

help: ## List the targets
	@sed -n 's/^\([a-z]*\):.*## /\1\t/p' Makefile | expand -t 10

install: $(VENV)/.installed ## Install iuq, as .venv/bin/iuq

demo: install ## Run the demo, and write results/demo/report.html
	$(BIN)/iuq demo

ui: install ## Serve Dagster and MLflow, for the demo or for STUDIES="a.toml b.toml"
	$(BIN)/iuq ui $(STUDIES)

test: $(VENV)/.installed-dev ## Run the tests. Those that need Chromium or PostgreSQL are skipped without them
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses $(WORKERS) --dist loadfile --durations 15 $(TESTS)

lint: $(VENV)/.installed-dev ## Check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(VENV)/.installed-dev ## Format the code
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

clean: ## Remove the environment and caches. The store (.iuq) and results stay
	rm -rf $(VENV) build dist .mypy_cache .pytest_cache .ruff_cache .import_linter_cache

# Without a GPU, torch's CPU build saves gigabytes. It is looked for where pip is set to look, then at PyTorch's own
# index. If neither has it, installing iuq brings the ordinary build.
$(VENV)/.created:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("iuq needs Python 3.11 or newer. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)
	@nvidia-smi >/dev/null 2>&1 \
		|| { echo "Installing torch's CPU build"; $(PIP) 'torch==$(TESTED_TORCH)+cpu' 2>/dev/null; } \
		|| $(PIP) --no-deps --retries 0 --timeout 15 --index-url https://download.pytorch.org/whl/cpu torch 2>/dev/null \
		|| echo "No CPU build of torch is within reach, so the ordinary one will be installed."
	@touch $@

$(VENV)/.installed: pyproject.toml $(VENV)/.created
	$(PIP) --editable .
	@touch $@

$(VENV)/.installed-dev: pyproject.toml $(VENV)/.created
	$(PIP) --editable '.[dev]'
	@touch $@ $(VENV)/.installed
