PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest --numprocesses 2 --dist loadfile
INSTALLED := .venv/installed
COMPILE := uv pip compile pyproject.toml --quiet --universal --python-version 3.11 --no-header --no-annotate

.PHONY: run test lint test-rest test-long benchmark lock kserve

run: $(INSTALLED)
	TAURHO_DEMO=true $(BIN)/taurho serve $(if $(PORT),--port $(PORT))

test: $(INSTALLED)-dev
	$(PYTEST) -m "not slow"

# These two need PostgreSQL's programs, MinIO and docker-compose, which .ci/run installs.
test-rest: $(INSTALLED)-dev
	$(PYTEST) -m slow
	$(PYTEST) --servers $(addprefix tests/,access admin cli deployment http jobs models storage)

test-long: $(INSTALLED)-dev
	$(BIN)/pytest --full -s tests/jobs/test_faults.py tests/http/test_schema.py
	$(BIN)/pytest --full -s tests/jobs/test_faults.py tests/http/test_schema.py --servers

benchmark: $(INSTALLED)-dev
	$(BIN)/python -m benchmarks.everything $(ONLY)

lint: $(INSTALLED)-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy app
	$(BIN)/lint-imports

# KServe's client conflicts with our packages. With this environment, `make test` tries it too.
kserve: .venv/kserve/installed

# Needs uv. The lock files hold names and versions only, so they work with any package index.
lock:
	$(COMPILE) --output-file requirements.lock
	$(COMPILE) --extra dev --constraint requirements.lock --output-file requirements-dev.lock
	echo kserve | $(subst pyproject.toml,-,$(COMPILE)) --output-file requirements-kserve.lock

$(INSTALLED): pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "taurho needs Python 3.11 or later: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements.lock
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@

$(INSTALLED)-dev: $(INSTALLED) requirements-dev.lock
	$(BIN)/pip install --quiet --requirement requirements-dev.lock
	touch $@

.venv/kserve/installed: requirements-kserve.lock | $(INSTALLED)
	$(BIN)/python -m venv .venv/kserve
	.venv/kserve/bin/pip install --quiet --no-compile --requirement requirements-kserve.lock
	touch $@
