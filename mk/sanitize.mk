# `make sanitize` builds everything again in build/sanitize, under ASan and UBSan, and runs the unit
# tests and a cluster with it. `make test` includes it.
.PHONY: sanitize sanitized-programs
TEST_PROGRAMS += sanitized-programs
.SECONDEXPANSION:

ifneq ($(notdir $(B)),sanitize)

sanitize:
	$(Q)$(MAKE) $(PARALLEL) workloads sanitized-programs
	$(Q)$(PYTEST) tests/cluster/test_sanitizers.py $(TESTS)

sanitized-programs: $(SKELETONS)
	$(Q)$(MAKE) --no-print-directory B=$(B)/sanitize sanitized-programs

else

# The folder's name chooses the flags, so that the sandbox's own `make install` agrees with them.
# Only clang has one shared runtime for both sanitizers, which slurmd can preload for the plugin.
override CC := clang
override CFLAGS := -O0 -gline-tables-only -w
SANITIZERS := -fsanitize=address,undefined -fno-sanitize=function -fno-sanitize-recover=all
OPTIONS := $(call objects,tests/sanitize/options.c)
OUR_CFLAGS += $(SANITIZERS)
OUR_LDFLAGS += $(SANITIZERS) -shared-libsan -Wl,-rpath,$(shell clang -print-runtime-dir) $(OPTIONS)

sanitized-programs: all sandbox-workloads $$(UNIT_TESTS) $(B)/canary
$(LIB) $(B)/obj/docs/man/list_keys.o: | $(OPTIONS)
$(B)/canary: $(call objects,tests/sanitize/canary.c) $(LIB)
	$(Q)$(call link,)

# BPF programs have the kernel's verifier instead.
$(SKELETONS): $(B)/gen/%.skel.h: $(dir $(B))gen/%.skel.h
	$(Q)install -D -m 644 $(dir $(B))obj/bpf/objects/$*.bpf.linked.o $(B)/obj/bpf/objects/$*.bpf.linked.o
	$(Q)install -D -m 644 $< $@

endif
