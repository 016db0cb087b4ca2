# Needs Python 3.11 or later and git. Everything else is installed into .venv.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
PYTEST := $(BIN)/pytest --numprocesses auto --dist worksteal
# Many slow tests wait for a time limit, a server or the disk, so a spare worker uses that time.
SLOW_PYTEST := $(PYTEST) --numprocesses $(shell expr $$(getconf _NPROCESSORS_ONLN) + 1)
export DVC_NO_ANALYTICS := 1
# Without their cache, every test module is compiled again by each worker.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: repro verify test test-slow test-all slow-list faults lint docs pins

repro: .venv/installed
	$(BIN)/dvc repro

verify: .venv/installed
	$(BIN)/benchlock verify

test: .venv/installed-dev
	$(PYTEST)

test-slow: .venv/installed-dev
	$(SLOW_PYTEST) -m slow

test-all: .venv/installed-dev
	$(SLOW_PYTEST) -m ''

# One kind of tests/lives stays, so that `make test` takes every step of a trial's life.
slow-list: .venv/installed-dev
	: > tests/slow.txt
	$(PYTEST) --durations 0 --durations-min 0.8 | awk '$$2 == "call" || $$2 == "setup" { print $$3 }' \
		| cut -d '[' -f 1 | grep -v '^tests/lives/' | LC_ALL=C sort -u > tests/slow.txt

faults: .venv/installed-dev
	BENCHLOCK_KILLS=200 $(BIN)/pytest -m '' -s tests/faults/test_kills.py tests/cluster/test_kills_of_each_kind.py

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed
	$(BIN)/python docs/reference/make.py
	$(BIN)/python -m benchlock.suites.schema

# Run after upgrading packages in .venv. dvc.lock holds hashes of parquet files, so repro follows.
pins:
	$(BIN)/python -m pip list --format freeze --exclude-editable --exclude pip | sed 's/+.*//' > constraints.txt

.venv/installed: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(INSTALL) --editable .
	$(BIN)/python -m compileall -q src
	touch $@

.venv/installed-dev: .venv/installed
	$(INSTALL) --editable '.[dev]'
	touch $@
