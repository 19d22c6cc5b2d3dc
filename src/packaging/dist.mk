# make dist        on Debian for x86-64: both static programs, the package and the archive, with
#                  their checksums, in build/dist
# make archive     packs the source, in build/
# make rpm         builds an RPM package in build/

VERSION := $(shell sed -n 's/^.define VERSION "\(.*\)"/\1/p' src/app/options.h)
RELEASE = threadtop-$(VERSION)
ARCHIVE = $(BUILD)/$(RELEASE).tar.gz
DIST = $(BUILD)/dist
HARDENED = $(BUILD)/hardened
RPMBUILD ?= rpmbuild

.PHONY: archive rpm dist-host dist

archive: | $(AFTER_DEPS)
	sh src/packaging/archive.sh $(VERSION) $(ARCHIVE)

rpm: archive
	$(RPMBUILD) -tb --define '_topdir $(abspath $(BUILD))/rpm' --define '_rpmdir $(abspath $(BUILD))' \
	    --define '_rpmfilename %%{NAME}-%%{VERSION}-%%{RELEASE}.%%{ARCH}.rpm' $(ARCHIVE)

dist-host:
	@[ "$$(dpkg --print-architecture 2>/dev/null)" = amd64 ] || \
	    { echo '`make dist` works only on Debian for x86-64.' >&2; exit 1; }

# The package is compiled with Debian's flags. The static programs are those that the tests run.
dist: dist-host | $(AFTER_DEPS)
	rm -rf $(DIST)
	$(MAKE) archive static static-arm64
	eval "$$(DEB_BUILD_MAINT_OPTIONS=hardening=+all dpkg-buildflags --export=sh)" && \
	    $(MAKE) deb BUILD=$(HARDENED)
	install -D $(BUILD)/threadtop-static $(DIST)/$(RELEASE)-linux-x86_64
	install $(BUILD)/arm64/threadtop-static $(DIST)/$(RELEASE)-linux-aarch64
	cp $(ARCHIVE) $(HARDENED)/threadtop_$(VERSION)_amd64.deb $(DIST)
	cd $(DIST) && sha256sum threadtop* >SHA256SUMS
