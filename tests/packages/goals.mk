# make test-dist   installs each file of `make dist` outside the checkout, and runs it

.PHONY: test-dist

# One after the other, since both build for arm64.
test-dist: dist
	$(MAKE) guest-arm64 $(BUILD)/workload-static
	$(PYTEST) -o pythonpath='system vm arm64' tests/packages $(PYTEST_ARGS)
