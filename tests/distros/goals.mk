# make test-distros  builds threadtop on newer Debians, and watches targets on other versions of glibc
#                    and libstdc++; DISTROS='glibc-2.17 debian-13' chooses some

DISTROS ?= glibc-2.17 glibc-2.28 debian-11 debian-13 debian-unstable
# The others have no libproc2.
BUILDING_DISTROS = $(filter debian-13 debian-unstable,$(DISTROS))

.PHONY: test-distros $(BUILDING_DISTROS:%=build-on-%)
.PRECIOUS: $(BUILD)/distros/%.unpacked

$(BUILD)/distros/%.unpacked: tests/distros/install.sh | $(AFTER_DEPS)
	sh $< $(@D) $*
	touch $@

# That make is another version, which cannot share this one's options or job server.
$(BUILDING_DISTROS:%=build-on-%): build-on-%: $(BUILD)/distros/%.unpacked
	sh tests/distros/enter.sh $(BUILD)/distros/$* env -i PATH=/usr/bin \
	    make -s -j"$$(nproc)" -C /usr/src/threadtop programs static BUILD=/opt/build CC=gcc \
	    EXTRA_CFLAGS=-Werror WERROR=-Werror LDFLAGS=-Wl,--fatal-warnings

test-distros: $(BUILD)/threadtop $(BUILD)/threadtop-static $(DISTROS:%=$(BUILD)/distros/%.unpacked) \
              $(BUILDING_DISTROS:%=build-on-%)
	DISTROS='$(DISTROS)' BUILDING_DISTROS='$(BUILDING_DISTROS)' \
	    $(PYTEST) -o pythonpath='. system system/scenarios' \
	    -n $(WORKERS) tests/distros $(PYTEST_ARGS)
