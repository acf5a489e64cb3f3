# The plugin lives inside srun and slurmstepd, so it links only libc and exports only its hooks.
SPANK_SOURCES := $(wildcard spank/*.c)
PLUGIN := $(B)/lib/spank_dcprof.so
INIH_STATIC ?= -l:libinih.a

all: $(PLUGIN)
$(PLUGIN): $(call objects,$(SPANK_SOURCES)) $(LIB) spank/exports.map
	@mkdir -p $(@D)
	@echo "  LINK  $@"
	$(Q)$(CC) -shared $(OUR_LDFLAGS) $(LDFLAGS) -Wl,--version-script=spank/exports.map -o $@ \
		$(filter %.o %.a,$^) $(INIH_STATIC) -ldl

$(eval $(call unit_tests,spank,$(call objects,spank/request.c spank/policy.c),))
INSTALL_node += 644:$(PLUGIN):lib/dcprof/spank_dcprof.so \
	text:slurm.conf.d/plugstack.conf:share/dcprof/slurm.conf.d/plugstack.conf
