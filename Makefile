# make [all | test | test-interop | bench | fuzz | lint | demo | setup | install | uninstall | deb]

VERSION := 0.1.0
PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
BUILD ?= build
CFLAGS ?= -O2 -g

WARNINGS := -Wall -Wextra -Wconversion -Wstrict-prototypes -Wmissing-prototypes -Wshadow
COMMON := -std=gnu11 -D_GNU_SOURCE -Ilib $(WARNINGS)
COMPILE = $(CC) $(COMMON) $(CPPFLAGS) $(CFLAGS) -MMD -MP

.DELETE_ON_ERROR:
.PHONY: all library clean
all: $(BUILD)/libwallprof.so
library: $(BUILD)/libwallprof.so

# The library. Its fast paths rely on tail calls, so it is optimised whatever CFLAGS says.
PRELOAD_SOURCES := $(wildcard preload/*.c preload/*.S lib/record/*.c)
PRELOAD_OBJECTS := $(PRELOAD_SOURCES:%=$(BUILD)/host/%.o)
PRELOAD_FLAGS := -O2 -fPIC -fvisibility=hidden -fno-plt -fno-lto -fasynchronous-unwind-tables \
	-fno-stack-protector -U_FORTIFY_SOURCE
ifneq ($(findstring x86_64,$(shell $(CC) -dumpmachine)),)
PRELOAD_FLAGS += -fcf-protection=none -fomit-frame-pointer
$(BUILD)/host/preload/wrap_call.c.o: PRELOAD_FLAGS += -mgeneral-regs-only
endif

$(BUILD)/host/%.o: %
	@mkdir -p $(@D)
	$(COMPILE) $(PRELOAD_FLAGS) -c $< -o $@

$(BUILD)/libwallprof.so: $(PRELOAD_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -static-libgcc -Wl,--exclude-libs,ALL \
		-Wl,-z,now,-z,defs,-z,nodelete,-soname,libwallprof.so $^ -o $@

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD) -name '*.d' 2>/dev/null)
