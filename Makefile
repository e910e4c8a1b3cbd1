# The way in. CMake does the building, and scripts/ installs whatever is missing.
#
#   make        builds build/bin/warpcheck
#   make demo   checks a faulty program, and then its repair
#   make test   runs every test; PYTEST_FLAGS='-k deadlock' picks some of those that pytest runs
#   make test-torch  installs PyTorch and Triton, and runs their tests
#   make test-newest  runs the scripts' tests with the newest release of each Python front end
#   make test-gpu  runs the tests that need a GPU
#   make test-install  tests pip's install from a git URL, which builds everything anew
#   make mutants  searches for silent passes in weakened programs; MUTANTS_FLAGS=--help says more
#   make bench  times warpcheck beside its peers
#   make numba-suite  runs numba-cuda's own tests under warpcheck
#   make install  copies the build to PREFIX, which is /usr/local by default
#   make wheel  packs the build into a wheel in dist/
#   make fuzz   runs each fuzzer for ten minutes
#   make sanitize  runs the tests under ASan and UBSan, and the engine's threads under TSan
#   make lint   checks formatting, and runs the static analysers

PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
# Only all, install and wheel heed these, which is how pip and the tests use other folders.
BUILD = build
DIST = dist
WITH_CUDA = scripts/with-cuda
MAKEFLAGS += --no-print-directory
# What these targets compile stays out of the user's cache.
export WARPCHECK_CACHE_DIR = $(CURDIR)/build/cache

.PHONY: all install wheel demo test test-torch test-gpu test-install numba-suite bench
.PHONY: test-newest mutants fuzz sanitize lint packages test-packages clean

all: packages
	@$(WITH_CUDA) scripts/configure $(BUILD) $(CMAKE_FLAGS)
	@cmake --build $(BUILD) --parallel $(JOBS)

install: all
	@cmake --install $(BUILD) --prefix "$(PREFIX)"

wheel: all
	@scripts/make-wheel $(BUILD) "$(DIST)"

demo: all
	@$(WITH_CUDA) scripts/demo

test: all test-packages .venv/installed
	cd build && ctest --output-on-failure --no-tests=error
	$(WITH_CUDA) .venv/bin/python -m pytest --numprocesses=$(JOBS) $(PYTEST_FLAGS)

test-torch: all .venv/has-torch
	$(WITH_CUDA) .venv/bin/python -m pytest --numprocesses=$(JOBS) -m torch $(PYTEST_FLAGS)

# PyTorch pins NVIDIA's packages, so it gets an environment of its own.
test-newest: all
	rm -rf build/newest build/newest-torch
	$(WITH_CUDA) scripts/make-venv build/newest newest
	$(WITH_CUDA) build/newest/bin/python -m pytest --numprocesses=$(JOBS) -m 'not gpu and not torch' \
	    tests/test_front_ends.py tests/test_scripts.py $(PYTEST_FLAGS)
	$(WITH_CUDA) scripts/make-venv build/newest-torch newest-torch
	PATH=$(CURDIR)/build/newest-torch/bin:$$PATH $(WITH_CUDA) python -m pytest \
	    --numprocesses=$(JOBS) -m torch $(PYTEST_FLAGS)

test-gpu: all .venv/has-torch
	WARPCHECK_TEST_DEVICE=gpu PATH=$(CURDIR)/.venv/bin:$$PATH $(WITH_CUDA) python -m pytest \
	    --numprocesses=$(JOBS) -m 'gpu or either_device' $(PYTEST_FLAGS)

test-install: all .venv/installed
	@scripts/install-packages git
	$(WITH_CUDA) .venv/bin/python -m pytest -m from_source tests/test_install.py $(PYTEST_FLAGS)

mutants: all .venv/installed
	PYTHONPATH=tests $(WITH_CUDA) .venv/bin/python -m mutants --jobs=$(JOBS) $(MUTANTS_FLAGS)

numba-suite: all .venv/installed
	.venv/bin/python -m pip install --quiet --group numba-suite
	$(WITH_CUDA) .venv/bin/python scripts/numba_suite.py

bench: all .venv/has-torch
	@scripts/install-packages oclgrind pocl-opencl-icd ocl-icd-opencl-dev
	@$(WITH_CUDA) .venv/bin/python bench/on_cpu.py
	@$(WITH_CUDA) .venv/bin/python bench/on_triton.py
	@if nvidia-smi -L >/dev/null 2>&1; then $(WITH_CUDA) .venv/bin/python bench/on_gpu.py; fi

fuzz: packages
	@scripts/fuzz

sanitize: all test-packages .venv/installed
	$(WITH_CUDA) scripts/sanitize address --numprocesses=$(JOBS)
	$(WITH_CUDA) scripts/sanitize thread

lint: .venv/installed
	@scripts/install-packages clang-format clang-tidy libclang-rt-dev opencl-c-headers
	@$(WITH_CUDA) scripts/lint

packages:
	@scripts/install-packages $$(cat package/debian-packages) python3-dev python3-venv

test-packages:
	@scripts/install-packages chromium fonts-dejavu-core lcov libopenmpi-dev openmpi-bin

.venv/installed: pyproject.toml | all
	@$(WITH_CUDA) scripts/make-venv
	@touch $@

.venv/has-torch: .venv/installed
	.venv/bin/python -m pip install --quiet --group torch
	@touch $@

clean:
	rm -rf build dist
