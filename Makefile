PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint benchmark generated

demo: .venv/compiler
	cd examples/orders && ../../$(BIN)/tjc compile orders.tdsl -o ../../build
	cd examples/orders && ../../$(BIN)/python ../../build/DailyOrders.py

test: .venv/everything
	$(BIN)/pytest -q -n auto -rs

lint: .venv/everything
	$(BIN)/ruff check .
	$(BIN)/black --check -q .
	$(BIN)/mypy

benchmark: .venv/benchmark
	for name in run cores memory shapes everyday loops databases json_files xml_files spreadsheets spark compiler editor; do \
		$(BIN)/python benchmarks/$$name.py $(FLAGS) || exit; \
	done

generated: .venv/compiler
	$(BIN)/python -m tjc.tools.generated

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/compiler: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

.venv/everything: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[all,dev]"
	touch $@ .venv/compiler

.venv/benchmark: .venv/everything
	$(BIN)/python -m pip install -q -e ".[all,benchmark]"
	touch $@
