# Trying, testing and linting. The first five targets install what they need.

# Debian's own, since that is the one that sees Debian's pytest.
PYTHON ?= /usr/bin/python3
# Uses every core, unless the caller has chosen.
PARALLEL = --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
LAB_ENVIRONMENT = CSKIT_BUILD=$(abspath $(BUILD)) CSKIT_CACHE=$(abspath $(CACHE)) \
	PYTHONPATH=tests/lab PYTHONDONTWRITEBYTECODE=1
BOARD ?= healthy
KERNEL_DOCUMENTATION := linux-doc-6.12
KERNEL_BINDINGS := $(CACHE)/kernel-documentation
LAVA := $(CACHE)/lava

UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(wildcard tests/unit/test_*.c))
UNIT_SUPPORT := $(call objects_of,$(wildcard tests/unit/support/*.c))
BENCH_PROGRAMS := $(patsubst tests/%.c,$(BUILD)/%,$(wildcard tests/bench/*.c))
EXAMPLES := $(patsubst examples/%.c,$(BUILD)/examples/%,$(wildcard examples/*.c))

.PHONY: deps demo lab test test-full bench docs board test-programs
deps:
	@scripts/install-deps build lab test consumers bench lint

demo:
	@scripts/install-deps build lab
	@echo "Building cskit and the virtual board..."
	@$(MAKE) -s $(PARALLEL) all board
	@$(LAB_ENVIRONMENT) $(PYTHON) -m vboard demo

lab:
	@scripts/install-deps build lab
	@echo "Building cskit and the virtual board..."
	@$(MAKE) -s $(PARALLEL) board
	@$(LAB_ENVIRONMENT) $(PYTHON) -m vboard shell $(BOARD)

test:
	@scripts/install-deps build lab test consumers
	@echo "Building cskit, the tests and the virtual board..."
	@$(MAKE) -s $(PARALLEL) all test-programs board
	@$(LAB_ENVIRONMENT) $(PYTHON) -m pytest $(TESTS)

# Also the tests whose tools are large to install.
test-full:
	@scripts/install-deps full
	@CSKIT_FULL=1 $(MAKE) --no-print-directory test

bench: $(KERNEL_BINDINGS)
	@scripts/install-deps build lab bench
	@$(MAKE) -s $(PARALLEL) all board $(BENCH_PROGRAMS)
	@$(LAB_ENVIRONMENT) PYTHONPATH=tests:tests/lab $(PYTHON) -m bench $(BENCH)

# dt-validate needs the kernel's bindings, which Debian has in its documentation package.
$(KERNEL_BINDINGS):
	@scripts/unpack-debian "$$(dpkg --print-architecture)" $@ $(KERNEL_DOCUMENTATION)

# The tests only import LAVA's modules, and installing it would bring in a lab's worth of servers.
$(LAVA):
	@scripts/unpack-debian "$$(dpkg --print-architecture)" $@ lava-common lava-dispatcher

docs: $(BUILD)/cskit
	$< explain --format markdown >docs/rules.md
	$< topology --format svg tests/lab/boards/disabled-tpiu.dts >docs/topology.svg

board: arm64 static-arm64 lab-parts
test-programs: $(UNIT_TESTS) $(EXAMPLES) $(LAVA) variants

.SECONDARY: $(UNIT_SUPPORT) $(call objects_of,$(wildcard tests/unit/test_*.c))
$(BUILD)/unit/%: $(BUILD)/objects/tests/unit/%.o $(UNIT_SUPPORT) $(BUILD)/libcskit.a
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(LIBS) -lcmocka

$(BUILD)/bench/%: tests/bench/%.c tests/bench/mapped.h $(BUILD)/libcskit.a
	@mkdir -p $(@D)
	$(COMPILE) $(LDFLAGS) -o $@ $< $(BUILD)/libcskit.a $(LIBS)

# Like a user's program, an example sees only the public headers and the exported symbols.
$(BUILD)/examples/%: examples/%.c $(BUILD)/libcskit.so
	@mkdir -p $(@D)
	$(LINK) -std=c11 $(WARNINGS) -Iinclude -o $@ $< -L$(BUILD) -lcskit '-Wl,-rpath,$$ORIGIN/..'

-include $(wildcard $(BUILD)/objects/tests/*/*.d $(BUILD)/objects/tests/unit/*/*.d)

C_FILES = $(shell find $(wildcard src include examples tests) -name '*.[ch]')
SHELL_FILES = $(shell grep -rIl '^\#!.*sh$$' .ci scripts tests)
TIDY_TARGETS := $(addprefix tidy/,$(filter %.c,$(C_FILES)))

.PHONY: lint format $(TIDY_TARGETS)
lint:
	@clang-format --dry-run --Werror $(C_FILES)
	shellcheck $(SHELL_FILES)
	$(PYTHON) -m flake8 tests
	$(PYTHON) -m mypy
	@$(MAKE) -s $(PARALLEL) --keep-going $(TIDY_TARGETS)

# The analyzer's own budget for a function, 225000 steps, makes the lint ten times as slow.
ANALYZER_STEPS ?= 20000
$(TIDY_TARGETS): tidy/%:
	@report=$$(clang-tidy --quiet $* -- $(SOURCE_FLAGS) -Xclang -analyzer-config \
		-Xclang max-nodes=$(ANALYZER_STEPS) 2>&1) || { echo "$$report"; exit 1; }

format:
	@clang-format -i $(C_FILES)
