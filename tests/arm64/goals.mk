# make static-arm64  cross-builds build/arm64/threadtop-static

ARM64 = $(BUILD)/arm64
ARM64_ROOT = $(abspath $(ARM64))/sysroot
# Debian's cross gcc cannot be installed together with gcc-multilib.
ARM64_CC = clang --target=aarch64-linux-gnu --sysroot=$(ARM64_ROOT)
ARM64_MAKE = $(MAKE) BUILD=$(ARM64) CC='$(ARM64_CC)' LDFLAGS=-fuse-ld=lld
ARM64_LIBRARIES = libc6-dev libgcc-12-dev libncurses-dev libproc2-dev libjansson-dev zlib1g-dev libdw-dev \
                  libiberty-dev libmnl-dev libtraceevent-dev liblzma-dev libbz2-dev libzstd-dev

.PHONY: static-arm64

$(ARM64)/sysroot/unpacked: | $(AFTER_DEPS)
	sh src/packaging/unpack.sh bookworm arm64 $(@D) $(ARM64_LIBRARIES)
	touch $@

static-arm64: $(ARM64)/sysroot/unpacked
	+$(ARM64_MAKE) static
