# Tests, benchmarks, fuzzing and lint. The Makefile includes this.

.PHONY: test test-interop bench fuzz lint

FIXTURE = $(CC) -std=gnu11 -D_GNU_SOURCE -Ilib/include -g -pthread

# Benchmarks.

BENCH_PROGRAMS := $(addprefix $(BUILD)/bench/,loop hooks delays forwarder.so)

$(BUILD)/bench/%.so: test/bench/%.c
	@mkdir -p $(@D)
	$(FIXTURE) -O2 -DPLUGIN -shared -fPIC -fno-plt -Wl,-soname,$(@F) $< -o $@

$(BUILD)/bench/hooks: $(BUILD)/bench/callee.so lib/include/wallprof.h
$(BUILD)/bench/delays: $(BUILD)/bench/delays.so
$(BUILD)/bench/%: test/bench/%.c
	@mkdir -p $(@D)
	$(FIXTURE) -O2 $< $(filter %.so,$^) -Wl,-rpath,'$$ORIGIN' -o $@

bench: all $(BENCH_PROGRAMS)
	python3 test/bench/bench.py $(BUILD) $(SECTIONS)
