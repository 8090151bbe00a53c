PYTHON ?= $(if $(filter Windows_NT,$(OS)),python,python3)
VENV ?= .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
INSTALL := $(BIN)/python -m pip install --quiet --editable
# Each worker compiles what the cache still lacks, so many of them would gain little.
PYTEST := pytest --quiet --numprocesses auto --maxprocesses 4 --dist worksteal $(ARGS)

.PHONY: demo test test-sklearn test-wheel test-git test-oldest lint benchmark figures reference

demo: $(VENV)/.installed
	$(BIN)/widemargin demo

test: $(VENV)/.installed-dev
	$(BIN)/python -m $(PYTEST)

# scikit-learn's own SVM tests, on our classes. `make test` runs them too.
test-sklearn: $(VENV)/.installed-dev
	$(BIN)/python tests/sklearn_suite.py

# A plain install in a new environment, from a wheel or from the last commit.
test-wheel: | $(VENV)/pyvenv.cfg
	rm -rf dist
	$(BIN)/python -m pip wheel --quiet --no-deps --wheel-dir dist .
	PYTHON=$(PYTHON) .ci/install-and-demo dist/*.whl

test-git:
	PYTHON=$(PYTHON) .ci/install-and-demo "git+file://$(CURDIR)"

# The tests, with each dependency at the lower bound that pyproject.toml declares. It needs uv.
test-oldest:
	uv venv --quiet --clear --python $(PYTHON) .venv-oldest
	uv pip compile --quiet --python .venv-oldest --resolution lowest-direct \
		--extra dask --extra parquet pyproject.toml > .venv-oldest/bounds.txt
	uv pip install --quiet --python .venv-oldest --constraint .venv-oldest/bounds.txt --editable ".[dev]"
	uv run --no-project --python .venv-oldest python -m $(PYTEST)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: $(VENV)/.installed-peers
	$(BIN)/python benchmarks/run.py $(ARGS)

figures: $(VENV)/.installed
	$(BIN)/python docs/figures/draw.py

reference: $(VENV)/.installed
	$(BIN)/python docs/reference.py

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(VENV)/pyvenv.cfg
	$(INSTALL) .
	@echo done > $@

$(VENV)/.installed-%: pyproject.toml | $(VENV)/pyvenv.cfg
	$(INSTALL) ".[$*]"
	@echo done > $@
