PYTHON ?= python3
BIN := .venv/bin
# uv is used for its resumable cache and for UV_TORCH_BACKEND, which picks torch's CPU build.
INSTALL := $(BIN)/uv pip install --system-certs --python $(BIN)/python
export UV_COMPILE_BYTECODE ?= 1
PYTEST := $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

.PHONY: install demo test test-slow lint bench

install: .venv/.installed

demo: .venv/.installed
	$(BIN)/flockgraph demo

test: .venv/.dev
	$(PYTEST) -m "not slow"

test-slow: .venv/.dev
	$(PYTEST) -m slow

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.dev
	$(BIN)/python -m benchmarks

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install uv

.venv/.installed: pyproject.toml | $(BIN)/uv
	$(INSTALL) -e .
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/uv
	$(INSTALL) -e '.[dev]'
	touch $@
