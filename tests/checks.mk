# make test        the unit tests and the tests of the real program
# make scenarios   records the scenarios that the tests replay; SCENARIOS='mutex wal' chooses some
# make test-runtimes  the tests of Java, Python and Go on more versions, which micromamba installs
# make sanitize    the tests under AddressSanitizer and UndefinedBehaviorSanitizer
# make tsan        the tests of the threaded parts under ThreadSanitizer
# make fuzz        a short seeded run of each fuzzer; FUZZ_RUNS=N makes it longer
# make cross       compiles the source for aarch64, with -Werror
# make structure   checks the direction of includes, and that no objects refer to each other in a circle
# make lint        checks the format and the structure, and runs the linters and the compiler with -Werror
# make format      formats the C files
# make bench       the quick benchmarks; BENCH='cost accuracy' chooses some, long ones too
# make picture     draws the README's picture of the screen
# The goals for other kernels, architectures and distributions are in tests/*/goals.mk.

CORE_OBJECTS = $(filter-out %/main.o,$(OBJECTS))
UNIT_OBJECTS = $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/unit/*.c))
FUZZERS = $(patsubst tests/fuzz/%.c,$(BUILD)/fuzz-%,$(wildcard tests/fuzz/*.c))
C_FILES = $(shell find src include tests -name '*.[ch]')
SCRIPTS = .ci/run $(shell find src tests -name '*.sh')
PYTEST = THREADTOP_BUILD=$(BUILD) $(PYTHON) -m pytest -c tests/pytest.ini
SANITIZERS = -fsanitize=address,undefined -fno-sanitize-recover=all
FUZZ_RUNS ?= 20000
RUNTIMES ?= $(BUILD)/runtimes
# Most tests only wait, so there are more workers than CPUs. With 0, they run in pytest itself.
WORKERS ?= 6

.PHONY: programs objects fuzzers test scenarios test-runtimes sanitize tsan fuzz cross \
        structure lint format bench picture

# Tests may use the private headers that lie beside the sources.
TEST_CPPFLAGS = -Isrc
$(BUILD)/tests/%.o: OWN_CPPFLAGS += $(TEST_CPPFLAGS)

objects: $(OBJECTS)
programs: $(BUILD)/threadtop $(BUILD)/unit-tests $(BUILD)/workload
fuzzers: $(FUZZERS)

$(BUILD)/unit-tests: $(UNIT_OBJECTS) $(CORE_OBJECTS)
	$(LINK) -o $@ $^ $(LIBS) -lcmocka

$(FUZZERS): $(BUILD)/fuzz-%: $(BUILD)/tests/fuzz/%.o $(CORE_OBJECTS)
	$(LINK) -fsanitize=fuzzer -o $@ $^ $(LIBS)

test: programs
	$(PYTEST) -n $(WORKERS) tests/system $(PYTEST_ARGS)

scenarios: $(BUILD)/threadtop $(BUILD)/workload
	SCENARIOS='$(SCENARIOS)' $(PYTEST) tests/system/scenarios/record.py $(PYTEST_ARGS)

test-runtimes: programs
	sh tests/runtimes/install.sh $(RUNTIMES)
	THREADTOP_RUNTIMES=$(RUNTIMES) $(PYTEST) -n $(WORKERS) tests/system -m runtimes $(PYTEST_ARGS)

sanitize: | $(AFTER_DEPS)
	$(MAKE) test BUILD=$(BUILD)/sanitize EXTRA_CFLAGS='$(SANITIZERS)' \
	    PYTEST_ARGS="--ignore tests/system/test_packaging.py $(PYTEST_ARGS)"

# ThreadSanitizer cannot lay out its memory where addresses are fully randomised.
tsan: | $(AFTER_DEPS)
	$(MAKE) programs BUILD=$(BUILD)/tsan EXTRA_CFLAGS=-fsanitize=thread
	THREADTOP_BUILD=$(BUILD)/tsan setarch -R \
	    $(PYTHON) -m pytest -c tests/pytest.ini -n $(WORKERS) tests/system -m threaded $(PYTEST_ARGS)

fuzz: | $(AFTER_DEPS)
	$(MAKE) fuzzers BUILD=$(BUILD)/fuzz CC=clang EXTRA_CFLAGS='-fsanitize=fuzzer-no-link $(SANITIZERS)'
	sh tests/fuzz/run.sh $(BUILD)/fuzz $(FUZZ_RUNS)

# The libraries' headers are the same for both architectures; the C library's are not.
cross: | $(AFTER_DEPS)
	$(MAKE) objects BUILD=$(BUILD)/aarch64 CC='clang --target=aarch64-linux-gnu' \
	    EXTRA_CFLAGS='-Werror -isystem /usr/aarch64-linux-gnu/include'

structure: $(OBJECTS)
	@$(PYTHON) tests/structure.py . $(OBJECTS)

lint: | $(AFTER_DEPS)
	clang-format --dry-run -Werror $(C_FILES)
	$(MAKE) programs structure BUILD=$(BUILD)/lint EXTRA_CFLAGS=-Werror WERROR=-Werror
	printf '%s\n' $(filter %.c,$(C_FILES)) | xargs -P "$$(nproc)" -I{} \
	    clang-tidy --quiet {} -- $(OWN_CPPFLAGS) $(TEST_CPPFLAGS) -std=gnu11 $(WARNINGS) -fno-caret-diagnostics
	$(PYTHON) -m flake8 --max-line-length 100 tests
	shellcheck $(SCRIPTS)
	shellcheck --shell bash src/packaging/threadtop.bash

format:
	clang-format -i $(C_FILES)

bench: $(BUILD)/threadtop $(BUILD)/workload
	$(PYTHON) tests/bench/bench.py $(BUILD) $(BENCH)

picture: $(BUILD)/threadtop $(BUILD)/workload
	sh tests/workload/demo.sh $(BUILD) mixed \
	    $(PYTHON) "$(CURDIR)/tests/pictures/render.py" --wait 20 "$(CURDIR)/doc/screen.png"

include $(wildcard tests/*/goals.mk)
-include $(UNIT_OBJECTS:.o=.d)
