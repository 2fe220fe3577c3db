PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
# Inspect cannot be installed beside two of our pins, so its tests have an environment of their own.
INSPECT := .venv/inspect
INSPECT_PINS := fsspec==2026.6.0 python-dateutil==2.9.0.post0

.PHONY: demo test test-inspect lint bench reference classifiers guides

demo: .venv/demo-installed
	@$(BIN)/folkways demo $(if $(MODEL),--model '$(MODEL)') $(if $(BASE_URL),--base-url '$(BASE_URL)')

test: lint test-inspect
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder

test-inspect: .venv/inspect-installed
	$(INSPECT)/bin/pytest tests/test_inspect.py

lint: .venv/test-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# One at a time, since each needs the whole machine. DATA is the folder of real datasets.
bench: .venv/test-installed
	$(BIN)/python benchmarks/paths.py
	$(BIN)/python benchmarks/long_input.py
	$(BIN)/python benchmarks/extraction_speed.py
	$(BIN)/python benchmarks/search_speed.py
	$(BIN)/python benchmarks/guide_speed.py
	$(BIN)/python benchmarks/chat_speed.py
	$(BIN)/python benchmarks/evaluation_speed.py
	$(BIN)/python benchmarks/report_speed.py
	$(BIN)/python benchmarks/proxy_speed.py
	$(BIN)/python benchmarks/proxy_limits.py
	$(if $(DATA),$(BIN)/python benchmarks/embedding_speed.py --data '$(DATA)')

reference: .venv/test-installed
	$(BIN)/python docs/make_reference.py > docs/reference.md

classifiers: .venv/test-installed
	$(BIN)/python -m folkways.grounding.intent

# FROM is a workspace whose checked guides become the bundled ones.
guides: .venv/test-installed
	$(BIN)/python scripts/pack_guides.py '$(FROM)' src/folkways/data/guides
	$(BIN)/python scripts/draw_map.py > docs/images/coverage.svg

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/demo-installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing Folkways into .venv; the first time takes a few minutes."
	@$(INSTALL) --editable '.[local]'
	@touch $@

.venv/test-installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing Folkways and its test tools into .venv; the first time takes a few minutes."
	@$(INSTALL) --editable '.[local,gemini,parquet,ray,dev]'
	@touch $@

.venv/inspect-installed: pyproject.toml constraints.txt Makefile | $(BIN)/python
	@echo "Installing Folkways and Inspect into $(INSPECT)."
	@$(BIN)/python -m venv $(INSPECT)
	@grep -v -e '^fsspec==' -e '^python-dateutil==' constraints.txt > $(INSPECT)/constraints.txt
	@$(INSPECT)/bin/python -m pip install --quiet --constraint $(INSPECT)/constraints.txt \
		--editable '.[inspect]' pytest $(INSPECT_PINS)
	@touch $@
