# make             builds build/threadtop
# make deps GOAL   installs what that goal needs, then makes it; DEPS=runtimes adds a group
# make demo        opens threadtop on a bundled workload; SCENARIO=NAME chooses another
# make test        runs the tests; PYTEST_ARGS='-k NAME' chooses some
# make static      builds build/threadtop-static, which needs no libraries
# make deb         builds a Debian package in build/
# make install     honours PREFIX and DESTDIR, as does make uninstall
# The goals for developers are in tests/checks.mk, and those for releases in src/packaging/dist.mk.

PREFIX ?= /usr/local
BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
# The system's own, for which the packaged pytest is installed.
PYTHON ?= /usr/bin/python3
SCENARIO ?= mixed

# pkg-config is asked only when a recipe runs, so that `make deps all` works on a bare machine.
PACKAGES = ncursesw libproc2 jansson libdw libelf zlib libmnl libtraceevent
WARNINGS = -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wvla \
           -Wno-missing-field-initializers -Wno-unused-parameter -Wno-format-nonliteral
OWN_CPPFLAGS = -Iinclude -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DNCURSES_WIDECHAR=1 \
               -isystem /usr/include/libiberty -DHAVE_DECL_BASENAME=1
OWN_CFLAGS = -std=gnu11 -pthread $(WARNINGS) $(EXTRA_CFLAGS)
LIBS = $$($(PKG_CONFIG) --libs $(PACKAGES)) -liberty -lm
STATIC_LIBS = -lncursesw -ltinfo -lproc2 -ljansson -ldw -lelf -lz -llzma -lbz2 -lzstd -liberty -ltraceevent -lm \
              -Wl,--wrap=dlopen,--wrap=getpwuid,--wrap=getgrgid
COMPILE = $(CC) $(OWN_CPPFLAGS) $(CPPFLAGS) $(OWN_CFLAGS) $(CFLAGS)
LINK = $(CC) $(OWN_CFLAGS) $(CFLAGS) $(LDFLAGS)

SOURCES = $(filter-out src/packaging/%,$(wildcard src/*/*.c src/*/*/*.c src/*/*/*/*.c))
OBJECTS = $(SOURCES:%.c=$(BUILD)/%.o)
WORKLOAD_SOURCES = $(wildcard tests/workload/*.c)

BINARY = $(DESTDIR)$(PREFIX)/bin/threadtop
MANUAL = $(DESTDIR)$(PREFIX)/share/man/man1/threadtop.1
BASH_COMPLETION = $(DESTDIR)$(PREFIX)/share/bash-completion/completions/threadtop
ZSH_DIR ?= site-functions
ZSH_COMPLETION = $(DESTDIR)$(PREFIX)/share/zsh/$(ZSH_DIR)/_threadtop

.PHONY: all deps demo static deb install uninstall clean
.DELETE_ON_ERROR:

all: $(BUILD)/threadtop

# With `make -j deps test`, nothing is compiled before the packages are there.
AFTER_DEPS = $(filter deps,$(MAKECMDGOALS))

deps:
	@sh src/packaging/deps.sh build $(or $(filter-out deps,$(MAKECMDGOALS)),test) $(DEPS)

$(BUILD)/%.o: %.c | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(COMPILE) -MMD -MP -c -o $@ $<

$(BUILD)/threadtop: $(OBJECTS)
	$(LINK) -o $@ $^ $(LIBS)

static: $(BUILD)/threadtop-static

$(BUILD)/threadtop-static: $(OBJECTS) $(patsubst %.c,$(BUILD)/%.o,$(wildcard src/packaging/*.c))
	$(LINK) -static -s -o $@ $^ $(STATIC_LIBS)

# The tests depend on how this one is built, so it takes neither CFLAGS nor a sanitizer.
$(BUILD)/workload $(BUILD)/workload-static: $(WORKLOAD_SOURCES) tests/workload/workload.h | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(CC) -std=gnu11 -D_GNU_SOURCE -O2 -g -pthread $(WARNINGS) $(WERROR) \
	    $(if $(filter %-static,$@),-static) -o $@ $(WORKLOAD_SOURCES)

demo: $(BUILD)/threadtop $(BUILD)/workload
	@sh tests/workload/demo.sh $(BUILD) $(SCENARIO)

install: $(BUILD)/threadtop
	install -D -m 755 $(BUILD)/threadtop "$(BINARY)"
	install -D -m 644 doc/threadtop.1 "$(MANUAL)"
	install -D -m 644 src/packaging/threadtop.bash "$(BASH_COMPLETION)"
	install -D -m 644 src/packaging/threadtop.zsh "$(ZSH_COMPLETION)"

uninstall:
	rm -f "$(BINARY)" "$(MANUAL)" "$(BASH_COMPLETION)" "$(ZSH_COMPLETION)"

deb: $(BUILD)/threadtop
	rm -rf $(BUILD)/deb
	$(MAKE) install DESTDIR=$(BUILD)/deb PREFIX=/usr ZSH_DIR=vendor-completions
	install -D -m 644 -t $(BUILD)/deb/usr/share/doc/threadtop doc/*.md doc/*.png
	sed 's|](doc/|](|g' README.md >$(BUILD)/deb/usr/share/doc/threadtop/README.md
	sh src/packaging/deb.sh $(BUILD)/deb $(BUILD)

clean:
	rm -rf $(BUILD)

include src/packaging/dist.mk tests/checks.mk
-include $(OBJECTS:.o=.d)
