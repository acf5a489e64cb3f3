# The image that dcprofd runs in. Its programs are also installed beside it, for `runtime = none`.
NODE_PROGRAMS := dcprofd dcprof-reporter dcprof-relay dcprof-collector
IMAGE := $(B)/lib/dcprof.sif

all: $(IMAGE)
$(IMAGE): $(addprefix $(B)/bin/,$(NODE_PROGRAMS) dcprof) container/stage container/pack
	@mkdir -p $(@D)
	@echo "  IMAGE $@"
	$(Q)container/stage $(B)/image $(filter $(B)/bin/%,$^)
	$(Q)container/pack $(B)/image $@

INSTALL_node += 644:$(IMAGE):lib/dcprof/dcprof.sif \
	$(foreach name,$(NODE_PROGRAMS),755:$(B)/bin/$(name):lib/dcprof/$(name))
