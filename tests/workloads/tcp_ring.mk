WORKLOADS += $(B)/workloads/tcp_ring_static
$(B)/workloads/tcp_ring_static: tests/workloads/tcp_ring.c tests/workloads/tcp_sockets.h
	@mkdir -p $(@D)
	$(Q)$(CC) $(WORKLOAD_CFLAGS) -static -o $@ $<
