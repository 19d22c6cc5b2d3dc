# make             builds build/threadtop
# make deps        installs what building, the demo and the tests need
# make demo        opens threadtop on a bundled workload; SCENARIO=NAME chooses another
# make test        runs the tests; PYTEST_ARGS='-k NAME' chooses some
# make sanitize    runs them under AddressSanitizer and UndefinedBehaviorSanitizer
# make lint        checks the format, and runs the linters and the compiler with -Werror
# make install     honours PREFIX and DESTDIR, as does make uninstall

PREFIX ?= /usr/local
BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
# The system's own, for which the packaged pytest is installed.
PYTHON ?= /usr/bin/python3
SCENARIO ?= mixed

# pkg-config is asked only when a recipe runs, so that `make deps all` works on a bare machine.
PACKAGES = ncursesw libproc2 jansson libdw libelf zlib
WARNINGS = -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wvla \
           -Wno-missing-field-initializers -Wno-unused-parameter -Wno-format-nonliteral
OWN_CPPFLAGS = -Iinclude -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DNCURSES_WIDECHAR=1 \
               -isystem /usr/include/libiberty -DHAVE_DECL_BASENAME=1
OWN_CFLAGS = -std=gnu11 -pthread $(WARNINGS) $(EXTRA_CFLAGS)
LIBS = $$($(PKG_CONFIG) --libs $(PACKAGES)) -liberty -lm
COMPILE = $(CC) $(OWN_CPPFLAGS) $(CPPFLAGS) $(OWN_CFLAGS) $(CFLAGS)
LINK = $(CC) $(OWN_CFLAGS) $(CFLAGS) $(LDFLAGS)

SOURCES = $(wildcard src/*/*.c)
OBJECTS = $(SOURCES:%.c=$(BUILD)/%.o)
CORE_OBJECTS = $(filter-out %/main.o,$(OBJECTS))
UNIT_OBJECTS = $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/unit/*.c))
WORKLOAD_SOURCES = $(wildcard tests/workload/*.c)
C_FILES = $(shell find src include tests -name '*.[ch]')
SCRIPTS = .ci/run $(shell find src tests -name '*.sh')

.PHONY: all deps demo test sanitize lint format install uninstall clean programs
.DELETE_ON_ERROR:

all: $(BUILD)/threadtop

# With `make -j deps test`, nothing is compiled before the packages are there.
AFTER_DEPS = $(filter deps,$(MAKECMDGOALS))

$(BUILD)/%.o: %.c | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(COMPILE) -MMD -MP -c -o $@ $<

$(BUILD)/threadtop: $(OBJECTS)
	$(LINK) -o $@ $^ $(LIBS)

$(BUILD)/unit-tests: $(UNIT_OBJECTS) $(CORE_OBJECTS)
	$(LINK) -o $@ $^ $(LIBS) -lcmocka

# The tests depend on how this one is built, so it takes neither CFLAGS nor a sanitizer.
$(BUILD)/workload: $(WORKLOAD_SOURCES) tests/workload/workload.h | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(CC) -std=gnu11 -D_GNU_SOURCE -O2 -g -pthread $(WARNINGS) $(WERROR) -o $@ $(WORKLOAD_SOURCES)

programs: $(BUILD)/threadtop $(BUILD)/unit-tests $(BUILD)/workload

# It installs what the other goals on the command line need, and the groups named in DEPS.
deps:
	@sh src/packaging/deps.sh build $(if $(filter test sanitize lint,$(MAKECMDGOALS)),test) \
	    $(filter lint,$(MAKECMDGOALS)) $(if $(filter-out deps,$(MAKECMDGOALS)),,test) $(DEPS)

demo: $(BUILD)/threadtop $(BUILD)/workload
	@sh tests/workload/demo.sh $(BUILD) $(SCENARIO)

test: programs
	THREADTOP_BUILD=$(BUILD) $(PYTHON) -m pytest -c tests/pytest.ini tests $(PYTEST_ARGS)

bench: $(BUILD)/threadtop $(BUILD)/workload
	$(PYTHON) tests/bench/bench.py $(BUILD) $(BENCH)

sanitize:
	$(MAKE) test BUILD=$(BUILD)/sanitize \
	    EXTRA_CFLAGS='-fsanitize=address,undefined -fno-sanitize-recover=all'

lint: | $(AFTER_DEPS)
	clang-format --dry-run -Werror $(C_FILES)
	$(MAKE) programs BUILD=$(BUILD)/lint EXTRA_CFLAGS=-Werror WERROR=-Werror
	printf '%s\n' $(filter %.c,$(C_FILES)) | xargs -P "$$(nproc)" -I{} \
	    clang-tidy --quiet {} -- $(OWN_CPPFLAGS) -std=gnu11 $(WARNINGS)
	$(PYTHON) -m flake8 --max-line-length 100 tests
	shellcheck $(SCRIPTS)

format:
	clang-format -i $(C_FILES)

install: $(BUILD)/threadtop
	install -D -m 755 $(BUILD)/threadtop "$(DESTDIR)$(PREFIX)/bin/threadtop"
	install -D -m 644 doc/threadtop.1 "$(DESTDIR)$(PREFIX)/share/man/man1/threadtop.1"

uninstall:
	rm -f "$(DESTDIR)$(PREFIX)/bin/threadtop" "$(DESTDIR)$(PREFIX)/share/man/man1/threadtop.1"

clean:
	rm -rf $(BUILD)

-include $(OBJECTS:.o=.d) $(UNIT_OBJECTS:.o=.d)
