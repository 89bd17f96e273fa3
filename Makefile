PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check
OLDEST := $(BIN)/uv pip install -q --python .venv-oldest
TORCH := 2.13.0
# Two test processes of one thread each: the tests' models are too small to use more.
PARALLEL := --numprocesses 2 --dist loadfile
ONE_THREAD := OMP_NUM_THREADS=1

.PHONY: install demo test pytest lint test-oldest

install: .venv/installed

# On Linux the default torch is a CUDA build of several gigabytes, so without a GPU take the CPU
# build: from the configured indexes if they have it, else from PyTorch's own.
.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	if [ "$$(uname)" = Linux ] && ! nvidia-smi >/dev/null 2>&1; then \
		$(PIP) install -q 'torch==$(TORCH)+cpu' 2>/dev/null || \
		$(PIP) install -q 'torch==$(TORCH)' --index-url https://download.pytorch.org/whl/cpu; \
	fi
	$(PIP) install -q -e '.[dev]'
# Its own requirements would replace the headless OpenCV and pin torch; the face parser needs neither.
	$(PIP) install -q --no-deps facexlib
	touch $@

demo: install
	@$(BIN)/python evaluate.py --config quick_audit --ckpt demo

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-logo
	$(BIN)/mypy

# Side by side, since mypy keeps only one core busy.
test: install
	$(MAKE) --no-print-directory -j2 lint pytest

pytest: install
	$(ONE_THREAD) $(BIN)/python -m pytest $(PARALLEL)

# The same tests at the lowest versions that pyproject.toml declares. On Linux it takes 7 GB.
test-oldest: install
	$(PIP) install -q uv
	$(BIN)/uv venv -q --clear .venv-oldest --python $(BIN)/python
	$(OLDEST) --resolution lowest-direct -e '.[baselines,dashboards]'
	$(OLDEST) -e '.[dev]'
	$(OLDEST) --no-deps facexlib
	$(ONE_THREAD) .venv-oldest/bin/python -m pytest $(PARALLEL)
