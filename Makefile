# `make demo` and `make test` need only Python 3.10 or later and a C++20 compiler.
# What they install goes in .venv, and what they build in build/.

PYTHON ?= python3
CMAKE_ARGS ?=
BIN := $(CURDIR)/.venv/bin
BUILD := build/python
export PATH := $(BIN):$(PATH)

# With NVIDIA's driver present, also install the NVRTC and cuBLAS that suit it.
CUDA_MAJOR := $(shell nvidia-smi 2>/dev/null | sed -n 's/.*CUDA Version: *\([0-9]*\).*/\1/p')
EXTRAS ?= test$(if $(CUDA_MAJOR),$(if $(filter 12,$(CUDA_MAJOR)),$(COMMA)cuda12,$(COMMA)cuda))
COMMA := ,

.PHONY: demo test sanitize docs lint install clean

demo: install
	$(BIN)/navatala demo

test: install
	$(BIN)/ctest --test-dir $(BUILD) --output-on-failure -j 2
	$(BIN)/python -m pytest -n 2

# The C and C++ tests and examples, under each sanitizer.
sanitize: .venv/tools
	set -e; for tools in address,undefined thread; do \
	    folder=build/$${tools%,*}; \
	    cmake -S . -B $$folder -G Ninja -DCMAKE_BUILD_TYPE=None -DNAVATALA_GPU_SANITIZE=$$tools; \
	    cmake --build $$folder; \
	    ctest --test-dir $$folder --output-on-failure -j 2; \
	done

# What is rendered from the kernel manifest, the docstrings and the benchmark results.
docs: install
	PYTHONPATH=tools $(BIN)/python -m kernelgen.pages $(BUILD)/generated/manifest.json docs
	$(BIN)/python tools/perfpage.py benchmarks/results docs/PERFORMANCE.md
	$(BIN)/python tools/scaling.py benchmarks/scaling.json docs/SCALING.md
	$(BIN)/python tools/conformance.py benchmarks/conformance docs/NUMERICAL_CONFORMANCE.md
	$(BIN)/python tools/headlines.py
	$(BIN)/python tools/apipages.py docs

# One build gives the Python package, the C library, the examples and the C tests.
install: .venv/tools
	CMAKE_ARGS='$(CMAKE_ARGS)' $(BIN)/python -m pip install --quiet --no-build-isolation --no-compile \
	    -C build-dir=$(BUILD) -C cmake.define.NAVATALA_GPU_BUILD_EXAMPLES=ON \
	    -C cmake.define.NAVATALA_GPU_BUILD_TESTS=ON '.[$(EXTRAS)]'

NATIVE = $(shell find runtime orchestrator python/bindings examples tests -name '*.[ch]' -o -name '*.[ch]pp') \
    $(wildcard $(addprefix kernels/native/*/*.,cu hip comp))

lint: install
	$(BIN)/python -m pip install --quiet --group lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/clang-format --dry-run --Werror $(NATIVE)
	$(BIN)/run-clang-tidy.py -quiet -p $(BUILD) -clang-tidy-binary $(BIN)/clang-tidy \
	    '^$(CURDIR)/(?!.*/generated/).*\.c(pp|xx)$$'

.venv/tools: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet 'pip>=25.1'
	$(BIN)/python -m pip install --quiet --group build
	touch $@

clean:
	rm -rf build .venv
