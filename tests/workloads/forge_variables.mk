WORKLOADS += $(B)/workloads/forge_variables.so
$(B)/workloads/forge_variables.so: tests/workloads/stand_ins/forge_variables.c
	@mkdir -p $(@D)
	$(Q)$(CC) $(WORKLOAD_CFLAGS) -shared -fPIC -o $@ $<
