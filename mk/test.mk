# TESTS=... passes paths and options to pytest; BENCH=NAME picks one benchmark.
PYTHON := /usr/bin/python3
PYTEST = env -u MAKEFLAGS -u MAKELEVEL B=$(B) $(PYTHON) -m pytest -q --durations=15
PARALLEL = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc)) --no-print-directory
BENCHMARKS := $(if $(BENCH),tests/bench/$(BENCH).py,$(sort $(wildcard tests/bench/*.py)))

.PHONY: test test-quick test-programs bench demo
# Other makefiles add to TEST_PROGRAMS whatever else the tests need built.
.SECONDEXPANSION:
test-programs: all workloads $$(UNIT_TESTS) $$(TEST_PROGRAMS)

# Each stage is a make of its own, because what gets built depends on what `deps` installs.
test: deps
	$(Q)$(MAKE) $(PARALLEL) test-programs
	$(Q)$(MAKE) --no-print-directory lint
	$(Q)$(PYTEST) $(TESTS)

demo:
	$(Q)scripts/deps build sandbox
	$(Q)$(MAKE) $(PARALLEL) all sandbox-workloads
	$(Q)B=$(B) scripts/demo

# Everything that needs no cluster.
test-quick: test-programs
	$(Q)$(PYTEST) --ignore=tests/cluster --ignore=tests/stacks --ignore=tests/vm $(TESTS)

# A file in tests/bench that is not executable is a module for the others.
bench: test-programs
	$(Q)$(if $(BENCH),test -x $(BENCHMARKS) || { echo "there is no $(BENCHMARKS)" >&2; exit 2; })
	$(Q)status=0; for script in $(BENCHMARKS); do [ -x $$script ] || continue; echo "== $$script"; \
		env -u MAKEFLAGS -u MAKELEVEL B=$(B) PYTHONPATH=tests $$script || status=1; done; exit $$status
