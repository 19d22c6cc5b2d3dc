# make test-readers  opens --trace in Perfetto, and --folded in speedscope and flamegraph.pl

.PHONY: test-readers

$(BUILD)/readers/installed: tests/readers/install.sh tests/readers/package.json | $(AFTER_DEPS)
	sh tests/readers/install.sh $(@D)
	touch $@

test-readers: $(BUILD)/threadtop $(BUILD)/workload $(BUILD)/readers/installed
	$(PYTEST) tests/readers $(PYTEST_ARGS)
