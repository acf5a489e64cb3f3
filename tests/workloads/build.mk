# Programs for jobs to run: NAME.c becomes build/workloads/NAME, and mpi_NAME.c is built with mpicc.
# For a special build, add a .mk file here that sets WORKLOAD_FLAGS for its target, or that has a
# rule of its own and appends to WORKLOADS.
MPICC ?= mpicc
WORKLOADS := $(patsubst tests/%.c,$(B)/%,$(wildcard tests/workloads/*.c))
WORKLOAD_CC = $(CC)
WORKLOAD_CFLAGS := -std=gnu11 -O2 -g -Wall -Wextra $(WERROR) -D_GNU_SOURCE -I. -pthread

$(B)/workloads/mpi_%: WORKLOAD_CC = $(MPICC)
$(B)/workloads/%: tests/workloads/%.c $(wildcard tests/workloads/*.h)
	@mkdir -p $(@D)
	@echo "  CC    $<"
	$(Q)$(WORKLOAD_CC) $(WORKLOAD_CFLAGS) -o $@ $< $(WORKLOAD_FLAGS) -lm

include $(filter-out %/build.mk,$(wildcard tests/workloads/*.mk))

.PHONY: workloads sandbox-workloads
workloads: $(WORKLOADS)
# The samples, which need none of the tests' packages, and whatever else has been built.
sandbox-workloads: $(B)/workloads/mpi_heat $(B)/workloads/mpi_hello $(wildcard $(WORKLOADS))
