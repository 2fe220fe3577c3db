PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: demo test lint bench reference classifiers guides

demo: .venv/demo-installed
	@$(BIN)/folkways demo $(if $(MODEL),--model '$(MODEL)') $(if $(BASE_URL),--base-url '$(BASE_URL)')

test: lint
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder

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
	@$(INSTALL) --editable '.[local,gemini,inspect,parquet,ray,dev]'
	@touch $@
