PYTHON ?= python3
UV := .uv/bin/uv
STAMP := .venv/.installed
TESTS ?= -n 2 --dist loadfile

# scripts/in-checkout runs a command in .venv, on this checkout's source.
RUN := scripts/in-checkout

.PHONY: install run beavrs test test-system lint bench stages moved

install: $(STAMP)

run: install
	$(RUN) dvc repro
	@echo
	@scripts/reactorml summary projects/safari projects/ifa432 projects/startup --out outputs/index.html
	@echo "Browse every run with: .venv/bin/reactorml ui"

beavrs: install
	@test -d "$$BEAVRS" || { \
		echo "Clone https://github.com/mit-crpg/BEAVRS, then: make beavrs BEAVRS=PATH" >&2; exit 2; }
	BEAVRS=$$(cd "$$BEAVRS" && pwd) $(RUN) dvc --cd projects/beavrs repro
	@echo
	@scripts/reactorml summary projects/beavrs

test: install
	OMP_NUM_THREADS=1 $(RUN) pytest --ignore tests/system $(TESTS)

# These run whole pipelines, build environments, start servers and kill processes.
test-system: install
	OMP_NUM_THREADS=1 $(RUN) pytest tests/system $(TESTS)

lint: install
	$(RUN) ruff check
	$(RUN) ruff format --check
	$(RUN) mypy
	$(RUN) lint-imports

bench: install .venv-peers/.installed .venv-gpflow/.installed
	$(RUN) python -m benchmarks $(ONLY)

.venv-peers/.installed: benchmarks/requirements.txt | $(UV)
.venv-gpflow/.installed: benchmarks/requirements-gpflow.txt | $(UV)
.venv-gpflow/.installed: OLDER := --python 3.12

.venv-peers/.installed .venv-gpflow/.installed:
	$(UV) venv --quiet --clear $(OLDER) $(@D)
	$(UV) pip install --quiet --python $(@D) --requirement $<
	@touch $@

stages: install
	$(RUN) python scripts/stage_sources.py

conda.yaml: uv.lock | $(UV)
	$(UV) export --quiet --locked --no-dev --no-emit-project --no-hashes --no-header --no-annotate \
		--output-file .uv/requirements.txt
	printf '%s\n' '# Made from uv.lock by `make conda.yaml`. The package itself runs from src/.' \
		'name: reactorml' 'channels:' '  - conda-forge' \
		'dependencies:' '  - python=$(file <.python-version)' '  - pip' '  - pip:' > $@
	sed 's/^/      - /' .uv/requirements.txt >> $@

$(UV):
	$(PYTHON) -m venv .uv && .uv/bin/python -m pip install --quiet 'uv>=0.14' \
		|| $(PYTHON) -m pip install --quiet --upgrade --target .uv 'uv>=0.14'

# The stamp holds the checkout's path, because an environment stops working when it is moved.
MOVED := $(shell test ! -f $(STAMP) || test "$$(cat $(STAMP))" = "$$(pwd -P)" || echo moved)

$(STAMP): pyproject.toml uv.lock $(MOVED) | $(UV)
	$(UV) sync --frozen --compile-bytecode $(if $(MOVED),--reinstall)
	@.venv/bin/python -m compileall -q src
	@pwd -P > $@
