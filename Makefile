# Each component describes itself in its own build.mk; mk/ holds the shared rules and the tasks.
VERSION := 0.1.0
B ?= build
PREFIX ?= /usr/local
SYSCONFDIR ?= /etc
COMPONENTS ?= lib $(filter-out lib,$(patsubst %/build.mk,%,$(wildcard */build.mk */*/build.mk)))

CFLAGS ?= -O2 -g
WERROR ?= -Werror
OUR_CPPFLAGS := -I. -I$(B)/gen -D_GNU_SOURCE -DDCPROF_VERSION='"$(VERSION)"' \
	-DDCPROF_SYSCONFDIR='"$(SYSCONFDIR)"'
OUR_CFLAGS := -std=gnu11 -Wall -Wextra -Wshadow $(WERROR) -fPIC -fvisibility=hidden -pthread \
	-ffunction-sections -fdata-sections -fstack-protector-strong $(SANITIZE)
OUR_LDFLAGS := -pthread -Wl,--as-needed,--gc-sections,-z,relro,-z,now $(SANITIZE)

.PHONY: all clean FORCE
.DELETE_ON_ERROR:
.SECONDARY:
all:

include mk/rules.mk
include $(COMPONENTS:%=%/build.mk)
include $(filter-out mk/rules.mk,$(wildcard mk/*.mk))
-include $(shell find $(B)/obj -name '*.d' 2>/dev/null)

clean:
	rm -rf $(B)
