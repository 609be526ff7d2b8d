PYTHON ?= python3
BIN := .venv/bin

.PHONY: install dev app demo test test-system lint format lock

install: .venv/installed
dev: .venv/installed-dev

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) install.py

.venv/installed-dev: pyproject.toml constraints.txt
	$(PYTHON) install.py --extras dev

app: install
	$(BIN)/ftd app

demo: install
	$(BIN)/ftd demo

test: dev
	$(BIN)/pytest --ignore tests/system --numprocesses 2 --dist loadfile

test-system: dev
	$(BIN)/pytest tests/system

lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: dev
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

lock: dev
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11.0 \
		--no-annotate --custom-compile-command "make lock" --output-file constraints.txt --quiet
