COLLECTOR_SOURCES := $(wildcard daemon/collector/*.c daemon/collector/*/*.c)

$(eval $(call program,dcprof-collector,$(COLLECTOR_SOURCES),libbpf libevent_core libcap))

# bpf/FOLDER/NAME.bpf.c becomes NAME.skel.h, which holds the program and declares `struct NAME_bpf`.
CLANG ?= clang
BPFTOOL ?= $(or $(shell command -v bpftool),/usr/sbin/bpftool)
BPF_ARCH ?= $(patsubst aarch64,arm64,$(patsubst x86_64,x86,$(shell uname -m)))
BPF_CFLAGS = -target bpf -mcpu=v3 -O2 -g -Wall $(WERROR) -I. -D__TARGET_ARCH_$(BPF_ARCH) \
	-idirafter /usr/include/$(shell $(CC) -print-multiarch)
BPF_SOURCES := $(wildcard bpf/*/*.bpf.c)
SKELETONS := $(patsubst %.bpf.c,$(B)/gen/%.skel.h,$(notdir $(BPF_SOURCES)))
GENERATED += $(SKELETONS)

$(call objects,$(COLLECTOR_SOURCES)): | $(SKELETONS)

vpath %.bpf.c $(dir $(BPF_SOURCES))
$(B)/obj/bpf/objects/%.bpf.o: %.bpf.c
	@mkdir -p $(@D)
	@echo "  BPF   $<"
	$(Q)$(CLANG) $(BPF_CFLAGS) -MMD -MP -c -o $@ $<

# Linking drops the DWARF, which is most of the object.
$(B)/gen/%.skel.h: $(B)/obj/bpf/objects/%.bpf.o
	@mkdir -p $(@D)
	$(Q)$(BPFTOOL) gen object $(<:.o=.linked.o) $<
	$(Q)$(BPFTOOL) gen skeleton $(<:.o=.linked.o) name $*_bpf >$@

# For btf_excerpt.c: the programs' types, without their flavours, and their tracepoints.
GENERATED += $(B)/gen/type_names.inc
$(call objects,daemon/collector/btf_excerpt.c): $(B)/gen/type_names.inc
$(B)/gen/type_names.inc: $(SKELETONS)
	$(Q)for object in $(patsubst $(B)/gen/%.skel.h,$(B)/obj/bpf/objects/%.bpf.linked.o,$^); do \
		$(BPFTOOL) btf dump file $$object || exit; done >$@.dump
	$(Q)sed -nE -e "s/___\w+//; s/^\[[0-9]+\] (STRUCT|UNION|TYPEDEF|ENUM) '(\w+)'.*/\"\2\",/p" \
		-e 's|^SEC\("tp_btf/(\w+).*|"btf_trace_\1",|p' \
		$@.dump $(BPF_SOURCES) | LC_ALL=C sort -u >$@
