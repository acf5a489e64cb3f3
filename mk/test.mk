# TESTS=... passes paths and options to pytest; BENCH=NAME picks one benchmark.
PYTHON := /usr/bin/python3
PYTEST = env -u MAKEFLAGS -u MAKELEVEL B=$(B) $(PYTHON) -m pytest -q --durations=15
PARALLEL = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc)) --no-print-directory
BENCHMARKS := $(if $(BENCH),tests/bench/$(BENCH).py,$(sort $(wildcard tests/bench/*.py)))

.PHONY: test test-quick test-programs quick-test-programs bench demo
# Other makefiles add to TEST_PROGRAMS whatever else the tests need built.
.SECONDEXPANSION:
quick-test-programs: all workloads $$(UNIT_TESTS)
test-programs: quick-test-programs $$(TEST_PROGRAMS)

# Each stage is a make of its own, because what gets built depends on what `deps` installs.
test: deps
	$(Q)$(MAKE) $(PARALLEL) test-programs
	$(Q)$(MAKE) --no-print-directory lint
	$(Q)$(PYTEST) $(TESTS)

demo:
	$(Q)scripts/deps build sandbox
	$(Q)$(MAKE) $(PARALLEL) all sandbox-workloads
	$(Q)B=$(B) scripts/demo

# Under two minutes: no cluster, BPF or browser, no second build, and no test that is marked slow.
QUICK_FOLDERS := $(addprefix tests/,unit cli server soak trial)
test-quick:
	$(Q)$(MAKE) $(PARALLEL) quick-test-programs
	$(Q)$(PYTEST) -o testpaths='$(QUICK_FOLDERS)' -m 'not slow' $(TESTS)

# A file in tests/bench that is not executable is a module for the others.
bench: test-programs
	$(Q)$(if $(BENCH),test -x $(BENCHMARKS) || { echo "there is no $(BENCHMARKS)" >&2; exit 2; })
	$(Q)status=0; for script in $(BENCHMARKS); do [ -x $$script ] || continue; echo "== $$script"; \
		env -u MAKEFLAGS -u MAKELEVEL B=$(B) PYTHONPATH=tests $$script || status=1; done; exit $$status
