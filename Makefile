PYTHON ?= $(if $(filter Windows_NT,$(OS)),python,python3)
VENV ?= .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
INSTALL := $(BIN)/python -m pip install --quiet --editable

.PHONY: demo test test-sklearn lint benchmark

demo: $(VENV)/.installed
	$(BIN)/widemargin demo

test: $(VENV)/.installed-dev
	$(BIN)/python -m pytest --quiet

# scikit-learn's own SVM tests, on our classes. `make test` runs them too.
test-sklearn: $(VENV)/.installed-dev
	$(BIN)/python tests/sklearn_suite.py

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: $(VENV)/.installed-peers
	$(BIN)/python benchmarks/run.py $(ARGS)

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(VENV)/pyvenv.cfg
	$(INSTALL) .
	@echo done > $@

$(VENV)/.installed-%: pyproject.toml | $(VENV)/pyvenv.cfg
	$(INSTALL) ".[$*]"
	@echo done > $@
