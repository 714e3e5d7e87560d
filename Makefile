PYTHON_VERSION := $(shell cat .python-version)
BIN := .venv/bin

.PHONY: demo test

demo: .venv/installed
	$(BIN)/python examples/demo.py

test: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

# An environment of another Python is made again.
ifeq ($(findstring Python $(PYTHON_VERSION).,$(shell $(BIN)/python --version 2>&1)),)
.PHONY: .venv/pyvenv.cfg
endif

.venv/pyvenv.cfg:
	sh scripts/new_venv.sh $(PYTHON_VERSION)

.venv/installed: .venv/pyvenv.cfg setup.cfg
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: .venv/pyvenv.cfg setup.cfg
	$(BIN)/pip install --quiet --editable ".[dev,media,onnx,serve]"
	touch $@ .venv/installed
