# One archive for all of lib/: a program takes only the objects it uses, and so only their libraries.
LIB_SOURCES := $(wildcard lib/*/*.c lib/*/*/*.c)

$(LIB): $(call objects,$(LIB_SOURCES))
	$(Q)rm -f $@ && $(AR) qcs $@ $^

$(foreach folder,$(notdir $(patsubst %/,%,$(wildcard lib/*/))), \
	$(eval $(call unit_tests,$(folder),,libpcap libcurl libcrypto munge)))
