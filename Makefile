# make [all | setup | demo | install | uninstall | deb]; test/test.mk has the tests, lint and benchmarks.
# V=1 prints each command in place of a short line.

VERSION := 0.1.0
PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
BUILD ?= build
CFLAGS ?= -O2 -g

# Enums name the constants here, and newer clangs would warn of each that meets a double.
WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wno-format-zero-length \
	-Wno-enum-float-conversion
COMMON := -std=gnu11 -D_GNU_SOURCE -Ilib -Ipreload -Itools $(WARNINGS)
COMPILE = $(CC) $(COMMON) $(CPPFLAGS) $(CFLAGS) -MMD -MP

# A recipe that starts with $(call step,WHAT) prints that word and its target.
step = $(if $(filter 1,$(V)),,@$(if $(findstring s,$(firstword -$(MAKEFLAGS))),,printf '  %-6s %s\n' $(1) $@;))

.DELETE_ON_ERROR:
.PHONY: all library prerequisites setup demo install uninstall deb clean

# With `setup` among the goals, nothing may start before it has finished.
ifneq ($(filter setup,$(MAKECMDGOALS)),)
.NOTPARALLEL:
endif

all: prerequisites $(BUILD)/libwallprof.so $(BUILD)/wallprof
library: $(BUILD)/libwallprof.so

setup:
	@sh tools/packaging/packages.sh install build demo $(if $(filter-out setup all demo install deb,$(MAKECMDGOALS)),test) \
		$(filter bench fuzz lint,$(MAKECMDGOALS))

prerequisites:
	@CC='$(CC)' sh tools/packaging/packages.sh check

demo: all
	WRAP='$(BUILD)/wallprof run --' sh test/bench/workloads/sqlite.sh

# The library. Its fast paths rely on tail calls, so it is optimised whatever CFLAGS says.

PRELOAD_SOURCES := $(wildcard preload/*/*.c preload/*/*.S lib/log/*.c lib/record/*.c)
# Asked only when needed: `make setup` may have yet to install the compiler.
on_x86 = $(if $(findstring x86_64,$(shell $(CC) -dumpmachine)),$(1),$(2))
# The loader keeps shadow stacks and branch checks on only for a library whose every object is marked for them.
# A distribution's start files and libgcc may not be, so the library needs neither.
PROTECTION = $(call on_x86,-fcf-protection=full,-mbranch-protection=standard -mno-outline-atomics)
PRELOAD_FLAGS = -O2 -fPIC -fvisibility=hidden -fno-plt -fno-lto -fasynchronous-unwind-tables \
	-fno-math-errno -fno-stack-protector -U_FORTIFY_SOURCE $(PROTECTION) $(call on_x86,-fomit-frame-pointer)
$(BUILD)/host/preload/hooks/wrap_call.c.o: PRELOAD_FLAGS += $(call on_x86,-mgeneral-regs-only)

$(BUILD)/host/%.o: %
	@mkdir -p $(@D)
	$(call step,CC) $(COMPILE) $(PRELOAD_FLAGS) -c $< -o $@

$(BUILD)/libwallprof.so: $(PRELOAD_SOURCES:%=$(BUILD)/host/%.o)
	$(call step,LINK) $(CC) $(CFLAGS) $(LDFLAGS) -shared -nostartfiles \
		-Wl,-z,now,-z,defs,-z,nodelete,-soname,libwallprof.so $^ -o $@

# The command-line tool.

CLI_PACKAGES := glib-2.0 libdw libelf jansson zlib libprotobuf-c
MODEL_SOURCES := $(wildcard lib/*/*.c)
CLI_SOURCES := $(MODEL_SOURCES) $(wildcard tools/*/*.c)
CLI_FLAGS = -isystem $(BUILD)/generated -DWALLPROF_VERSION='"$(VERSION)"' -DWALLPROF_LIBDIR='"$(LIBDIR)"' \
	$(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(CLI_PACKAGES)))
CLI_LIBS = $(shell pkg-config --libs $(CLI_PACKAGES)) -liberty -lZydis -lm

$(BUILD)/generated/pprof.pb-c.c: tools/export/pprof.proto | prerequisites
	@mkdir -p $(@D)
	$(call step,PROTO) protoc -Itools/export --c_out=$(@D) $<

$(BUILD)/cli/pprof.o: $(BUILD)/generated/pprof.pb-c.c
	@mkdir -p $(@D)
	$(call step,CC) $(CC) $(CPPFLAGS) $(CFLAGS) $(CLI_FLAGS) -c $< -o $@

$(BUILD)/cli/%.o: %.c | prerequisites
	@mkdir -p $(@D)
	$(call step,CC) $(COMPILE) $(CLI_FLAGS) -c $< -o $@

$(BUILD)/cli/stub.o: tools/inject/stub.S
	@mkdir -p $(@D)
	$(call step,CC) $(COMPILE) -c $< -o $@

$(BUILD)/cli/tools/export/pprof.o: $(BUILD)/generated/pprof.pb-c.c
$(BUILD)/cli/tools/commands/report.o: $(wildcard tools/report/page.*)
$(BUILD)/cli/tools/commands/report.o: CLI_FLAGS += -fno-lto

$(BUILD)/wallprof: $(CLI_SOURCES:%.c=$(BUILD)/cli/%.o) $(BUILD)/cli/pprof.o $(BUILD)/cli/stub.o
	$(call step,LINK) $(CC) $(CFLAGS) $(LDFLAGS) $^ $(CLI_LIBS) -o $@

# Installing.

MAN_PAGES := $(patsubst docs/man/%.scd,$(BUILD)/man/%,$(wildcard docs/man/*.scd))

$(BUILD)/man/%: docs/man/%.scd | prerequisites
	@mkdir -p $(@D)
	$(call step,MAN) scdoc <$< >$@

CMAKE_FILES := wallprof-config.cmake wallprof-config-version.cmake

# mode:source:destination
INSTALLED := 755:$(BUILD)/wallprof:$(PREFIX)/bin/wallprof \
	644:$(BUILD)/libwallprof.so:$(LIBDIR)/libwallprof.so \
	644:$(BUILD)/wallprof.pc:$(LIBDIR)/pkgconfig/wallprof.pc \
	$(foreach file,$(CMAKE_FILES),644:$(BUILD)/$(file):$(LIBDIR)/cmake/wallprof/$(file)) \
	644:lib/include/wallprof.h:$(PREFIX)/include/wallprof.h \
	644:tools/packaging/wallprof.bash:$(PREFIX)/share/bash-completion/completions/wallprof \
	644:tools/packaging/clickhouse.sql:$(PREFIX)/share/wallprof/clickhouse.sql \
	$(foreach page,$(MAN_PAGES),644:$(page):$(PREFIX)/share/man/man$(subst .,,$(suffix $(page)))/$(notdir $(page)))
EACH_INSTALLED = printf '%s\n' $(INSTALLED) | while IFS=: read -r mode from to; do $(1) || exit; done
# So that LD_PRELOAD=libwallprof.so finds a system install.
UPDATE_LOADER = if [ -z '$(DESTDIR)' ] && [ "$$(id -u)" = 0 ]; then PATH="$$PATH:/sbin" ldconfig; fi

install: all $(MAN_PAGES)
	@printf '%s\n' 'includedir=$(PREFIX)/include' 'libdir=$(LIBDIR)' 'preload=$${libdir}/libwallprof.so' '' \
		'Name: wallprof' 'Description: Hooks for the wallprof profiler' 'Version: $(VERSION)' \
		'Cflags: -I$${includedir}' >$(BUILD)/wallprof.pc
	@relative=$$(realpath -m --relative-to='$(DESTDIR)$(LIBDIR)' '$(DESTDIR)$(PREFIX)/include') && \
		for file in $(CMAKE_FILES); do sed "s|@VERSION@|$(VERSION)|; s|@LIBDIR_TO_INCLUDEDIR@|$$relative|" \
		tools/packaging/$$file.in >$(BUILD)/$$file || exit; done
	@$(call EACH_INSTALLED,install -vDm "$$mode" "$$from" "$(DESTDIR)$$to")
	@$(UPDATE_LOADER)

uninstall:
	@$(call EACH_INSTALLED,rm -vf "$(DESTDIR)$$to")
	@rmdir '$(DESTDIR)$(PREFIX)/share/wallprof' '$(DESTDIR)$(LIBDIR)/cmake/wallprof' 2>/dev/null || true
	@$(UPDATE_LOADER)

deb: all $(MAN_PAGES)
	rm -rf $(BUILD)/deb
	$(MAKE) install PREFIX=/usr LIBDIR=/usr/lib DESTDIR=$(BUILD)/deb/debian/wallprof
	sh tools/packaging/deb.sh $(BUILD)/deb $(VERSION)

clean:
	rm -rf $(BUILD)

-include test/test.mk
-include $(wildcard $(BUILD)/host/*/*/*.d $(BUILD)/cli/*.d $(BUILD)/cli/*/*.d $(BUILD)/cli/*/*/*.d)
