PYTHON ?= python3
VENV ?= .venv

LOWEST = $(VENV)-lowest
LOWEST_TESTS ?= tests/core/data tests/core/stores/test_archive.py tests/core/stores/test_export.py

.PHONY: demo test lint lowest

demo: $(VENV)/.core
	$(VENV)/bin/cohortfit demo

test: $(VENV)/.test
	$(VENV)/bin/pytest -n auto --maxprocesses 4 --dist loadfile

lint: $(VENV)/.lint
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports

# The demo, and the tests that lean most on other libraries, on the lowest versions that we declare.
lowest:
	$(PYTHON) -m venv --clear $(LOWEST)
	$(LOWEST)/bin/pip install --quiet uv
	$(LOWEST)/bin/uv pip install --quiet --python $(LOWEST)/bin/python --resolution lowest-direct --editable '.[test]'
	$(LOWEST)/bin/python -W error::FutureWarning -m cohortfit demo --out $(LOWEST)/demo
	$(LOWEST)/bin/pytest -n auto --maxprocesses 4 --dist loadfile -W error::FutureWarning $(LOWEST_TESTS)

$(VENV)/.core: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --editable .
	touch $@

$(VENV)/.test $(VENV)/.lint: $(VENV)/.%: $(VENV)/.core
	$(VENV)/bin/pip install --quiet --editable '.[$*]'
	touch $@
