# Other builds of the programs that time themselves, and stand-ins for the GPU libraries.
STAND_INS := $(addprefix $(B)/workloads/,libcuda.so.1 libamdhip64.so libnccl.so.2 libsitegpu.so)
WORKLOADS += $(STAND_INS) $(B)/workloads/mpich_timed $(B)/workloads/static_mpich_timed

$(STAND_INS): tests/workloads/stand_ins/accelerator.c tests/workloads/self_timing.h
	@mkdir -p $(@D)
	$(Q)$(CC) $(WORKLOAD_CFLAGS) -shared -fPIC -o $@ $<

$(B)/workloads/static_mpich_timed: WORKLOAD_FLAGS = -l:libmpich.a -Wl,--as-needed \
	$(filter-out -lmpich,$(shell pkg-config --static --libs mpich))
$(B)/workloads/mpich_timed $(B)/workloads/static_mpich_timed: tests/workloads/mpi_timed.c \
		tests/workloads/self_timing.h
	@mkdir -p $(@D)
	$(Q)mpicc.mpich $(WORKLOAD_CFLAGS) -o $@ $< $(WORKLOAD_FLAGS)
