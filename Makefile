PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: run test lint bench

run: .venv/run.stamp
	$(BIN)/riskserve serve --demo $(ARGS)

# The tests start hundreds of processes, which PYTHONDONTWRITEBYTECODE would make compile anew.
test: .venv/test.stamp
	$(BIN)/python -m compileall -q model_core riskserve service
	$(BIN)/pytest --numprocesses=2 --dist=loadfile $(ARGS)

lint: .venv/test.stamp
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/test.stamp
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/run.stamp: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable .
	@touch $@

.venv/test.stamp: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable '.[postgres,celery,test,lint]'
	@touch $@ .venv/run.stamp
