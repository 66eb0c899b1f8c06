PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready

.PHONY: setup demo test test-slurm lint bench samples clean

setup: $(READY)

$(READY): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[test,lint]'
	touch $@

demo: $(READY)
	$(BIN)/perfmodel-calibrate axpy gemm fft --store demo/store
	for kernel in axpy gemm fft; do $(BIN)/perfmodel-plot $$kernel --store demo/store -o demo/$$kernel.png || exit; done

test: $(READY)
	$(BIN)/pytest

test-slurm: $(READY)
	tests/with_slurm.sh $(BIN)/pytest -m slurm

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(READY)
	$(BIN)/python -m pip install --quiet --editable '.[bench]'
	status=0; for name in startup fitting measuring gate reporting recording network scale against_pyperf against_starpu; do $(BIN)/python benchmarks/$$name.py || status=1; done; exit $$status

samples: $(READY)
	$(BIN)/python benchmarks/remake_samples.py

clean:
	rm -rf .venv build demo dist *.egg-info
