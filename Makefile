PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/python -m pytest --numprocesses auto --maxprocesses 8 --dist loadfile
# In a network namespace that has only loopback, so that no outside program can reach anything but the tests' servers.
OFFLINE := env -u DATABASE_URL unshare --map-root-user --net sh -c 'ip link set lo up && exec "$$@"' -

.PHONY: run demo test test-all test-agents test-tools lint bench bench-model

run: .venv/.installed
	$(BIN)/python manage.py serve $(ARGS)

demo: .venv/.installed
	$(BIN)/python manage.py demo $(ARGS)

test: .venv/.installed-dev
	$(PYTEST) -m 'not slow' --durations=10 --durations-min=4 $(ARGS)

test-all: .venv/.installed-dev
	$(PYTEST) $(ARGS)

test-agents: .venv/.installed-dev .agent-programs/.installed
	$(OFFLINE) $(BIN)/python -m pytest --numprocesses 2 tests/agents $(ARGS)

test-tools: .venv/.installed-dev .eval-tools/.installed
	$(OFFLINE) $(BIN)/python -m pytest --numprocesses 2 tests/tools $(ARGS)

lint: .venv/.installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python manage.py makemigrations --check --dry-run --settings tests.settings

bench: .venv/.installed .venv-mlflow/.installed
	$(BIN)/python -m bench --mlflow .venv-mlflow/bin/mlflow $(ARGS)

bench-model: .venv/.installed-dev
	PYTHON=$(PYTHON) $(BIN)/python -m bench.model $(ARGS)

.venv/.installed: requirements.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: try make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check -r requirements.txt
	@touch $@

.venv/.installed-dev: .venv/.installed requirements-dev.txt client/pyproject.toml
	$(BIN)/pip install --quiet --disable-pip-version-check -r requirements.txt -r requirements-dev.txt -e './client[mcp]'
	@touch $@

.agent-programs/.installed: tests/agents/package.json tests/agents/install
	tests/agents/install .agent-programs
	@touch $@

.eval-tools/.installed: tests/tools/requirements.txt tests/tools/package.json tests/tools/install
	PYTHON=$(PYTHON) tests/tools/install .eval-tools
	@touch $@

.venv-mlflow/.installed:
	$(PYTHON) -m venv .venv-mlflow
	.venv-mlflow/bin/pip install --quiet --disable-pip-version-check mlflow
	@touch $@
