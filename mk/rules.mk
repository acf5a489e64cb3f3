# How C becomes programs. V=1 shows the commands.
Q := $(if $(V),,@)
LIB := $(B)/libdcprof-internal.a
LIB_PACKAGES := json-c libdeflate zlib inih

objects = $(patsubst %.c,$(B)/obj/%.o,$(1))
# Used in recipes only, so that `make deps` works before the packages exist.
package_cflags = $(if $(1),$(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(1))))
package_libs = $(shell pkg-config --libs $(1) $(LIB_PACKAGES)) -lm
link = $(CC) $(OUR_LDFLAGS) $(LDFLAGS) -o $@ $(filter %.o,$^) $(LIB) $(call package_libs,$(1))

$(B)/obj/%.o: %.c
	@mkdir -p $(@D)
	@echo "  CC    $<"
	$(Q)$(CC) $(OUR_CPPFLAGS) $(CPPFLAGS) $(call package_cflags,$(PACKAGES)) $(OUR_CFLAGS) \
		$(CFLAGS) -MMD -MP -c -o $@ $<

# $(call unit_tests,FOLDER,OBJECTS,PACKAGES): a cmocka program for each tests/unit/FOLDER/test_*.c.
# The folder's other C files are helpers that its tests share.
define unit_tests
UNIT_TESTS += $(patsubst tests/%.c,$(B)/%,$(wildcard tests/unit/$(1)/test_*.c))
$(B)/obj/tests/unit/$(1)/%.o: PACKAGES := $(3)
$(B)/unit/$(1)/%: $(B)/obj/tests/unit/$(1)/%.o $(2) $(LIB) \
		$(call objects,$(filter-out tests/unit/$(1)/test_%,$(wildcard tests/unit/$(1)/*.c)))
	@mkdir -p $$(@D)
	$(Q)$$(call link,$(3) cmocka)
endef

# $(call program,NAME,SOURCES,PACKAGES): build/bin/NAME, and the unit tests in tests/unit/NAME/.
define program
all: $(B)/bin/$(1)
$(call objects,$(2)): PACKAGES := $(3)
$(B)/bin/$(1): $(call objects,$(2)) $(LIB)
	@mkdir -p $$(@D)
	@echo "  LINK  $$@"
	$(Q)$$(call link,$(3))
$(call unit_tests,$(1),$(call objects,$(filter-out %/main.c,$(2))),$(3))
endef

# $(call registry,NAME,WORDS,SOURCE): NAME.inc, an ENTRY(word) line for each word, which SOURCE
# includes. It lets a new command or layer be one new file.
define registry
GENERATED += $(B)/gen/$(1).inc
$(call objects,$(3)): $(B)/gen/$(1).inc
$(B)/gen/$(1).inc: FORCE
	@mkdir -p $$(@D)
	@for word in $(sort $(2)); do echo "ENTRY($$$$word)"; done >$$@.new
	@cmp -s $$@.new $$@ && rm $$@.new || mv $$@.new $$@
endef
