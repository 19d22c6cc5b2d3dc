# make test-vm     the static program on Debian's own kernels, under QEMU; KERNELS=6.1 chooses some

.PHONY: test-vm

KERNELS ?= 5.10 6.1 6.12
SUITE_OF_5.10 = bullseye
SUITE_OF_6.1 = bookworm
SUITE_OF_6.12 = trixie

$(BUILD)/kernels/%/vmlinuz: tests/vm/kernel.sh | $(AFTER_DEPS)
	sh $< $(or $(SUITE_OF_$*),$(error No release of Debian is known to have Linux $*)) $(@D)

$(BUILD)/vm/%: tests/programs/%.c | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(CC) -D_FILE_OFFSET_BITS=64 -O2 -g -pthread -static -o $@ $< -lfuse3

test-vm: $(BUILD)/threadtop-static $(BUILD)/workload-static $(KERNELS:%=$(BUILD)/kernels/%/vmlinuz) \
         $(addprefix $(BUILD)/vm/,futex2 stages stalling_fs)
	KERNELS='$(KERNELS)' $(PYTEST) tests/vm $(PYTEST_ARGS)
