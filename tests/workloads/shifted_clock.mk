WORKLOADS += $(B)/workloads/libshifted_clock.so

$(B)/workloads/libshifted_clock.so: tests/workloads/stand_ins/shifted_clock.c
	@mkdir -p $(@D)
	$(Q)$(CC) $(WORKLOAD_CFLAGS) -shared -fPIC -o $@ $<
