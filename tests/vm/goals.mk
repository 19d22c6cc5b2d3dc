# make test-vm     the static program on Debian's own kernel, under QEMU

.PHONY: test-vm

$(BUILD)/vmlinuz: | $(AFTER_DEPS)
	sh src/packaging/unpack.sh --alone bookworm amd64 $(BUILD)/kernel linux-image-cloud-amd64
	cp $(BUILD)/kernel/boot/vmlinuz-* $@

test-vm: $(BUILD)/threadtop-static $(BUILD)/workload-static $(BUILD)/vmlinuz
	$(PYTEST) tests/vm $(PYTEST_ARGS)
