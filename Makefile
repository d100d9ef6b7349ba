PYTHON ?= python3
VENV := .venv
NATIVE := CMakeLists.txt $(shell find csrc -type f)

.PHONY: demo test lint

demo: $(VENV)/.installed
	$(VENV)/bin/pyrecon demo

test: $(VENV)/.installed
	$(VENV)/bin/python -m pytest

lint: $(VENV)/.installed
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports

$(VENV)/.installed: pyproject.toml $(NATIVE)
	test -x $(VENV)/bin/pip || $(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --editable ".[test,lint]"
	touch $@
