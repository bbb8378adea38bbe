PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-oldest lint broker chaos cdc fuzz train benchmark

demo: $(VENV)/.installed
	$(BIN)/streamsim demo

test: $(VENV)/.installed-dev
	$(BIN)/pytest -n 3 --dist loadgroup

# The lowest versions that pyproject.toml allows, on Python 3.11.0 if micromamba is there to fetch it.
OLDEST := .venv-oldest
TESTS ?= tests/reading
test-oldest: $(OLDEST)/.installed
	$(OLDEST)/bin/python -m pytest $(TESTS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy --strict streamsim connectors

# Apache Kafka on 127.0.0.1:9092, with the topics pairs, scores and snapshots. Needs Java and Maven.
broker: $(VENV)/.installed
	$(BIN)/python tests/support/broker.py

# Three brokers, a daemon and two workers under seeded faults. These take about 35 minutes.
FAULTS ?= 200
chaos: $(VENV)/.installed-dev
	$(BIN)/python tests/support/chaos.py $(FAULTS)

# `resolve` follows a PostgreSQL table through Debezium, with kills. It needs PostgreSQL, Java and Maven.
cdc: $(VENV)/.installed-dev
	$(BIN)/python tests/support/cdc.py

# Damaged files of every format, for so many seconds.
SECONDS ?= 600
fuzz: $(VENV)/.installed-dev
	$(BIN)/python tests/support/fuzz.py $(SECONDS)

# make train DATA=folder. It rewrites the scorer's weights, and leaves those of the folds in folds/.
train: $(VENV)/.installed-dev
	$(BIN)/python -m training "$(DATA)" --folds folds

# make benchmark DATA=folder [ONLY="peers knn"]. The peers get an environment of their own.
benchmark: .venv-benchmarks/.installed
	.venv-benchmarks/bin/python -m benchmarks $(if $(DATA),--data "$(DATA)") $(addprefix --beside=,$(BESIDE)) $(ONLY)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@ $(VENV)/.installed

$(OLDEST)/.installed: pyproject.toml
	rm -rf $(OLDEST)
	if command -v micromamba; then micromamba create -q -y -p $(abspath $(OLDEST)) -c conda-forge python=3.11.0 pip; \
	else python3.11 -m venv $(OLDEST); fi
	$(OLDEST)/bin/python -m pip install --quiet uv
	$(OLDEST)/bin/uv pip install --quiet --python $(OLDEST)/bin/python --resolution lowest-direct \
		--editable ".[avro,excel,parquet,protobuf,sklearn]"
	$(OLDEST)/bin/python -m pip install --quiet "confluent-kafka[avro,json]" hypothesis openpyxl pandas polars pytest-xdist
	touch $@

.venv-benchmarks/.installed: pyproject.toml benchmarks/requirements.txt
	$(PYTHON) -m venv .venv-benchmarks
	.venv-benchmarks/bin/python -m pip install --quiet --editable ".[parquet,web]" -r benchmarks/requirements.txt
	touch $@
