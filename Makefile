PYTHON ?= python3
OLDEST_PYTHON ?= $(PYTHON)
BIN := .venv/bin
READY := .venv/ready
# One more than the cores, since many tests wait for processes of their own.
PARALLEL := --numprocesses $(shell $(PYTHON) -c "import os; print(min(os.cpu_count() + 1, 8))") --dist worksteal

.PHONY: setup demo test test-long test-slurm test-oldest test-windows launchers lint bench samples clean

setup: $(READY)

$(READY): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[test,lint]'
	touch $@

demo: $(READY)
	$(BIN)/perfmodel-calibrate axpy gemm fft --store demo/store
	for kernel in axpy gemm fft; do $(BIN)/perfmodel-plot $$kernel --store demo/store -o demo/$$kernel.png || exit; done

# Compiled first, since the tests start hundreds of interpreters.
test: $(READY)
	$(BIN)/python -m compileall -q perfmodels calibration cli sample_models
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest $(PARALLEL)

test-long: $(READY)
	$(BIN)/pytest $(PARALLEL) -m long

test-slurm: $(READY)
	tests/with_slurm.sh $(BIN)/pytest -m slurm

# The same tests on the lowest versions that pyproject.toml allows.
test-oldest:
	$(OLDEST_PYTHON) -m venv --clear .venv-oldest
	grep -Eo '[a-z0-9-]+>=[0-9.]+' pyproject.toml | sed 's/>=/==/' | grep -v '^setuptools' > .venv-oldest/pins.txt
	.venv-oldest/bin/python -m pip install --quiet --only-binary :all: --constraint .venv-oldest/pins.txt --editable '.[test]'
	PYTHONDONTWRITEBYTECODE= PERFMODELS_REQUIRE_PEERS= .venv-oldest/bin/pytest $(PARALLEL)

test-windows:
	tests/with_wine.sh -m long tests/test_systems.py

# The long tests also run under these two, where they are installed.
launchers: .launchers/mpich .launchers/openmpi

.launchers/mpich:
	micromamba create --quiet --yes --prefix $(CURDIR)/$@ --channel conda-forge mpich

.launchers/openmpi:
	micromamba create --quiet --yes --prefix $(CURDIR)/$@ --channel conda-forge 'openmpi>=5'

# And against these two. They stay out of the environment, where a pytest plugin would change every other test.
.peers: $(READY)
	$(BIN)/python -m pip install --quiet --upgrade --target $@ asv pytest-benchmark

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(READY)
	$(BIN)/python -m pip install --quiet --editable '.[bench]'
	status=0; for name in startup fitting surfaces parameters memory big planning measuring opencl gate growth maintainers shipping importing reporting recording network scale limits against_pyperf against_starpu; do $(BIN)/python benchmarks/$$name.py || status=1; done; exit $$status

samples: $(READY)
	$(BIN)/python benchmarks/remake_samples.py
	$(BIN)/python benchmarks/remake_examples.py

clean:
	rm -rf .venv .venv-oldest .launchers .peers .windows build demo dist *.egg-info
