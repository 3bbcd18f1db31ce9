PYTHON ?= python3
BIN := .venv/bin
FOLDERS := schemas models streams web cli

.PHONY: install demo test lint kafka chaos bench

install: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/aislewise demo

test: install
	$(BIN)/pytest

# mypy can't follow the package-dir mapping, so it reads a folder of links.
lint: install
	mkdir -p build/types/aislewise
	for folder in $(FOLDERS); do ln -sfn ../../../$$folder build/types/aislewise/$$folder; done
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p aislewise

kafka: install
	$(BIN)/python -m tests.broker

chaos: install
	$(BIN)/python -m tests.chaos $(ARGS)

bench: install
	$(BIN)/python -m benchmarks $(ARGS)
