WORKLOADS += $(B)/workloads/file_calls_static $(B)/workloads/fortran_records
$(B)/workloads/file_calls_static: tests/workloads/file_calls.c
	@mkdir -p $(@D)
	$(Q)$(CC) $(WORKLOAD_CFLAGS) -static -o $@ $<

$(B)/workloads/fortran_records: tests/workloads/fortran_records.f90
	@mkdir -p $(@D)
	$(Q)gfortran -o $@ $<
