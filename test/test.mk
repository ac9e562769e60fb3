# Tests, benchmarks, fuzzing and lint. The Makefile includes this.

.PHONY: test test-interop test-programs casebook sanitized bench fuzz lint

FIXTURE_FLAGS := -D_GNU_SOURCE -Ilib/include -g -pthread
FIXTURE = $(if $(filter %.cpp,$<),$(CXX) -std=gnu++17 -fsized-deallocation,$(CC) -std=gnu11) $(FIXTURE_FLAGS) -Wl,--as-needed
SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all

# Programs to profile.

HOST_SOURCES := $(wildcard test/hosts/*.c test/hosts/*.cpp)
host_name = $(BUILD)/hosts/$(basename $(notdir $(1)))
TEST_PROGRAMS := $(foreach source,$(HOST_SOURCES),$(call host_name,$(source))) \
	$(addprefix $(BUILD)/programs/,scopes contexts lives gated heap operators first.so second.so) \
	$(addprefix $(BUILD)/programs/,children extensions interruptions sandbox trims tunable linked linked.so) \
	$(addprefix $(BUILD)/programs/,causes embedder families growth memory owners page server ticks touches unaware walks)

define BUILD_HOST
@mkdir -p $@.d
$(call step,CC) $(FIXTURE) -O1 $< -lm -o $@
@! grep -q PLUGIN $< || $(FIXTURE) -O1 -DPLUGIN -shared -fPIC $< -o $@.d/plugin.so
endef
$(BUILD)/hosts/%: test/hosts/%.c test/hosts/host.h lib/include/wallprof.h
	$(BUILD_HOST)
$(BUILD)/hosts/%: test/hosts/%.cpp test/hosts/host.h
	$(BUILD_HOST)

$(BUILD)/programs/first.so $(BUILD)/programs/second.so: $(BUILD)/programs/%.so: test/programs/plugin.c lib/include/wallprof.h
	@mkdir -p $(@D)
	$(call step,CC) $(FIXTURE) -O1 -DNAME=$* -DROOM=$(if $(filter first,$*),16,4096) -shared -fPIC $< -o $@
$(BUILD)/programs/%: test/programs/%.cpp lib/include/wallprof.h
	@mkdir -p $(@D)
	$(call step,CC) $(FIXTURE) -O1 $< -o $@
$(BUILD)/programs/%: test/programs/%.c $(wildcard test/programs/*.h) lib/include/wallprof.h
	@mkdir -p $(@D)
	$(call step,CC) $(FIXTURE) -O1 -rdynamic $< -o $@

CASEBOOK_SOURCES := $(filter-out %/tally.c,$(wildcard test/casebook/*.c test/casebook/*.cpp))
CASEBOOK := $(patsubst test/%,$(BUILD)/%,$(basename $(CASEBOOK_SOURCES))) $(BUILD)/casebook/tally.so

$(BUILD)/casebook/tally.so: test/casebook/tally.c
	@mkdir -p $(@D)
	$(call step,CC) $(FIXTURE) -O2 -shared -fPIC $< -o $@
$(BUILD)/casebook/%: test/casebook/%.c test/casebook/plumbing.h
	@mkdir -p $(@D)
	$(call step,CC) $(FIXTURE) -O2 $< -o $@
$(BUILD)/casebook/%: test/casebook/%.cpp test/casebook/plumbing.h
	@mkdir -p $(@D)
	$(call step,CC) $(FIXTURE) -O2 $< -o $@

casebook: $(CASEBOOK)

test-programs: $(TEST_PROGRAMS) casebook

# Debian's static jemalloc, with a prefix on its public names as in Rust and Redis.
$(BUILD)/programs/prefixed.a:
	@mkdir -p $(@D)
	$(call step,COPY) archive=$$($(CC) -print-file-name=libjemalloc_pic.a) && nm -g --defined-only $$archive 2>/dev/null | \
		awk 'NF == 3 && $$3 !~ /^(je_|DW\.)/ { print $$3, "own_" $$3 }' | sort -u >$@.names && \
		objcopy --strip-debug --redefine-syms=$@.names $$archive $@
$(BUILD)/programs/linked $(BUILD)/programs/linked.so: test/programs/linked.c test/programs/scenario.h $(BUILD)/programs/prefixed.a
	$(call step,CC) $(FIXTURE) -O1 $(if $(filter %.so,$@),-DPLUGIN -shared -fPIC -Xlinker -Bsymbolic,-Xlinker '--export-dynamic-symbol=scenario_*') \
		$(filter-out %.h,$^) -lm -o $@

# The suites and the tool that they drive are built again, with sanitizers.

TEST_SOURCES := test/main.c $(wildcard test/suite_*.c) $(addprefix preload/,sample/sampler.c sample/budget.c base/random.c) \
	$(addprefix tools/tune/,race.c variants.c) $(MODEL_SOURCES)

$(BUILD)/tests: $(TEST_SOURCES:%.c=$(BUILD)/cli/%.o)
	$(call step,LINK) $(CC) $(CFLAGS) $(LDFLAGS) $^ $(CLI_LIBS) $(shell pkg-config --libs check) -o $@

sanitized: all
	@$(MAKE) --no-print-directory CC=gcc BUILD=$(BUILD)/sanitized CFLAGS='-O1 -g -DCHECK_BALANCE $(SANITIZE)' \
		$(BUILD)/sanitized/wallprof $(BUILD)/sanitized/tests
	@ln -sf ../libwallprof.so $(BUILD)/sanitized/

RUN_TESTS = env -u MAKEFLAGS -u MAKELEVEL ROOT='$(CURDIR)' BUILD='$(abspath $(BUILD))' G_SLICE=always-malloc \
	$(BUILD)/sanitized/tests

test: sanitized test-programs
	@$(RUN_TESTS)

test-interop: sanitized test-programs
	@sh tools/packaging/packages.sh install interop
	@$(RUN_TESTS) test/interop

# Benchmarks. SECTIONS picks some.

BENCH_PROGRAMS := $(addprefix $(BUILD)/bench/,loop hooks delays cached handoff patterns pauses pipeline linked forwarder.so counter.so)

$(BUILD)/bench/%.so: test/bench/%.c
	@mkdir -p $(@D)
	$(call step,CC) $(FIXTURE) -O2 -DPLUGIN -shared -fPIC -fno-plt -Wl,-soname,$(@F) $< -o $@

$(BUILD)/bench/hooks: $(BUILD)/bench/callee.so lib/include/wallprof.h
$(BUILD)/bench/delays: $(BUILD)/bench/delays.so
$(BUILD)/bench/%: test/bench/%.c
	@mkdir -p $(@D)
	$(call step,CC) $(FIXTURE) -O2 $< $(filter %.so,$^) -Wl,-rpath,'$$ORIGIN' -o $@

$(BUILD)/bench/linked: test/bench/cached.c $(BUILD)/programs/prefixed.a
	@mkdir -p $(@D)
	$(call step,CC) $(FIXTURE) -O2 -Dmalloc=own_malloc -Dfree=own_free $^ -lm -o $@

bench: all $(BENCH_PROGRAMS) test-programs
	python3 test/bench/bench.py $(BUILD) $(SECTIONS)

# Fuzzing, from the stored logs and the record of a killed process.

FUZZ_SECONDS ?= 30
FUZZ := $(BUILD)/fuzz

$(FUZZ)/log $(FUZZ)/record: $(FUZZ)/%: test/fuzz.c $(MODEL_SOURCES) $(wildcard lib/*/*.h)
	@mkdir -p $@.corpus
	$(call step,CC) clang $(COMMON) $(CLI_FLAGS) -O1 -g -fsanitize=fuzzer $(SANITIZE) $(if $(filter record,$*),-DFUZZ_RECORD) \
		$(filter %.c,$^) $(CLI_LIBS) -o $@

fuzz: library $(FUZZ)/log $(FUZZ)/record $(BUILD)/programs/lives
	cat test/logs/version-*.log | split -C 6000 - $(FUZZ)/log.corpus/
	cp test/logs/headerless-sampled.log $(FUZZ)/log.corpus/
	-LD_PRELOAD=$(BUILD)/libwallprof.so WALLPROF_OUT=$(FUZZ)/killed/ $(BUILD)/programs/lives killed
	head -qc 32768 $(FUZZ)/killed/*.record >$(FUZZ)/record.corpus/seed && rm -r $(FUZZ)/killed
	for target in log record; do G_SLICE=always-malloc $(FUZZ)/$$target -max_total_time=$(FUZZ_SECONDS) -timeout=10 \
		-artifact_prefix=$(FUZZ)/ $(FUZZ)/$$target.corpus 2>$(FUZZ)/output || { tail -n 60 $(FUZZ)/output; exit 1; }; \
		tail -n 1 $(FUZZ)/output; done

# Lint: the formatter and clang-tidy on everything; the compiler as a type checker, and the direction
# of calls, on the product.

PRODUCT := $(sort $(filter %.c,$(PRELOAD_SOURCES)) $(CLI_SOURCES))
LINTED := $(PRODUCT) $(wildcard test/*.c test/*/*.c test/*/*.cpp)
HEADERS := $(wildcard lib/*/*.h preload/*/*.h tools/*/*.h test/*.h test/*/*.h)

$(BUILD)/lint/%.ok: % $(HEADERS) .clang-tidy $(BUILD)/generated/pprof.pb-c.c
	@mkdir -p $(@D)
	@$(if $(filter $<,$(PRODUCT)),$(CC) $(COMMON) $(CLI_FLAGS) -O2 -Werror -c $< -o /dev/null)
	$(call step,TIDY) clang-tidy --quiet $< -- -std=$(if $(filter %.cpp,$<),gnu++17 -fsized-deallocation,gnu11) -Ilib -Ipreload -Itools $(FIXTURE_FLAGS) $(CLI_FLAGS) \
		2>$@.log || { cat $@.log; exit 1; }
	@touch $@

# Each folder may call only those after it.
PRELOAD_LAYERS := inject entry linked hooks runtime python mappings alloc memory scopes stacks state sample store base record log
CLI_LAYERS := commands attach inject tune launch linked recover observe report export formats cli \
	compare advice sites symbols reader profile proc record log

lint: $(LINTED:%=$(BUILD)/lint/%.ok) all
	@sh test/layers.sh '$(PRELOAD_LAYERS)' $(PRELOAD_SOURCES:%=$(BUILD)/host/%.o)
	@sh test/layers.sh '$(CLI_LAYERS)' $(CLI_SOURCES:%.c=$(BUILD)/cli/%.o)
	@clang-format --dry-run -Werror $(LINTED) $(HEADERS)

# The first steps of the README, in a minimal Debian root. SUITE picks the release.

SUITE ?= trixie

.PHONY: test-fresh-root
test-fresh-root:
	sh test/fresh-root.sh $(BUILD)/roots $(SUITE)
