# The plugin lives inside srun and slurmstepd, so it links only libc and exports only its hooks.
# It is never unloaded, because it leaves srun an exit handler.
SPANK_SOURCES := $(wildcard spank/*.c)
PLUGIN := $(B)/lib/spank_dcprof.so
INIH_STATIC ?= -l:libinih.a

all: $(PLUGIN)
$(PLUGIN): $(call objects,$(SPANK_SOURCES)) $(LIB) spank/exports.map
	@mkdir -p $(@D)
	@echo "  LINK  $@"
	$(Q)$(CC) -shared $(OUR_LDFLAGS) $(LDFLAGS) -Wl,-z,nodelete \
		-Wl,--version-script=spank/exports.map -o $@ $(filter %.o %.a,$^) $(INIH_STATIC) -ldl

# Slurm loads only a plugin that was built for its own release; `dcprof doctor` compares the two.
SLURM_VERSION = $(shell number=$$(echo SLURM_VERSION_NUMBER | \
	$(CC) $(CPPFLAGS) -include slurm/slurm.h -E -P - | tail -n 1) && \
	printf '%d.%02d.%d' $$((number >> 16)) $$((number >> 8 & 255)) $$((number & 255)))
$(B)/lib/slurm-version: $(PLUGIN)
	$(Q)echo $(SLURM_VERSION) >$@

$(eval $(call unit_tests,spank,$(call objects,spank/request.c spank/policy.c),))
INSTALL_node += 644:$(PLUGIN):lib/dcprof/spank_dcprof.so \
	644:$(B)/lib/slurm-version:lib/dcprof/slurm-version \
	text:slurm.conf.d/plugstack.conf:share/dcprof/slurm.conf.d/plugstack.conf
