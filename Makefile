PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint docs bench

demo: .venv/installed
	$(BIN)/linklearn demo

test: .venv/installed
	$(BIN)/pytest -q -n 2

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed
	$(BIN)/mkdocs build --strict --quiet

bench: .venv-bench/installed
	.venv-bench/bin/python benchmarks/run_all.py

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e ".[dev]"
	touch $@

# PyTorch comes first and pinned, so that the peers do not choose a build of it. pfl has a step of
# its own because it pins an older absl-py than it needs, and than the other peers accept.
.venv-bench/installed: pyproject.toml
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/pip install -q torch==2.13.0
	.venv-bench/bin/pip install -q pfl
	.venv-bench/bin/pip install -q -e ".[bench]"
	touch $@
