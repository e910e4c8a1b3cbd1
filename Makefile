# The way in. CMake does the building, and scripts/ installs whatever is missing.
#
#   make        builds build/bin/warpcheck
#   make demo   checks a faulty program, and then its repair
#   make test   runs every test; PYTEST_FLAGS='-k deadlock' picks some of those that pytest runs
#   make test-gpu  runs the tests that need a GPU
#   make bench  times warpcheck beside its peers
#   make numba-suite  runs numba-cuda's own tests under warpcheck
#   make install  copies the build to PREFIX, which is /usr/local by default
#   make lint   checks formatting, and runs the static analysers

PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
WITH_CUDA = scripts/with-cuda
MAKEFLAGS += --no-print-directory

.PHONY: all install demo test test-gpu numba-suite bench lint packages clean

all: packages
	@$(WITH_CUDA) scripts/configure build $(CMAKE_FLAGS)
	@cmake --build build --parallel $(JOBS)

install: all
	@cmake --install build --prefix "$(PREFIX)"

demo: all
	@$(WITH_CUDA) scripts/demo

test: all .venv/installed
	cd build && ctest --output-on-failure --no-tests=error
	$(WITH_CUDA) .venv/bin/python -m pytest --numprocesses=$(JOBS) $(PYTEST_FLAGS)

test-gpu: all .venv/installed
	.venv/bin/python -m pip install --quiet --group gpu
	WARPCHECK_TEST_DEVICE=gpu PATH=$(CURDIR)/.venv/bin:$$PATH $(WITH_CUDA) python -m pytest \
	    --numprocesses=$(JOBS) -m 'gpu or either_device' $(PYTEST_FLAGS)

numba-suite: all .venv/installed
	.venv/bin/python -m pip install --quiet --group numba-suite
	$(WITH_CUDA) .venv/bin/python scripts/numba_suite.py

bench: all .venv/installed
	@scripts/install-packages oclgrind pocl-opencl-icd ocl-icd-opencl-dev
	@$(WITH_CUDA) .venv/bin/python bench/on_cpu.py
	@if nvidia-smi -L >/dev/null 2>&1; then $(WITH_CUDA) .venv/bin/python bench/on_gpu.py; fi

lint: .venv/installed
	@scripts/install-packages clang-format clang-tidy opencl-c-headers
	@$(WITH_CUDA) scripts/lint

packages:
	@scripts/install-packages build-essential cmake python3-dev python3-venv libdw-dev libelf-dev \
	    libzstd-dev liblz4-dev libjansson-dev libiberty-dev libstb-dev

.venv/installed: pyproject.toml | all
	@$(WITH_CUDA) scripts/make-venv
	@touch $@

clean:
	rm -rf build
