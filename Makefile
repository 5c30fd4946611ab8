PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
NOTEBOOKS := $(wildcard notebooks/*.ipynb)

.PHONY: demo test check notebooks $(NOTEBOOKS)

demo: $(INSTALLED)
	$(BIN)/flowsyntax demo

test: $(INSTALLED)
	$(BIN)/pytest -n 2 --dist worksteal

check: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

notebooks: $(NOTEBOOKS)

$(NOTEBOOKS): $(INSTALLED)
	$(BIN)/python notebooks/run.py $@

$(INSTALLED): setup.cfg constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet $(PIP_FLAGS) --constraint constraints.txt --editable ".[dev]"
	touch $@
