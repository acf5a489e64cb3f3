# Thousands of steps in a sandbox whose daemons are killed at random. STEPS and SEED change the run.
.PHONY: soak
soak: all workloads
	$(Q)env -u MAKEFLAGS -u MAKELEVEL B=$(B) PYTHONPATH=tests $(PYTHON) tests/soak/soak.py \
		$(if $(STEPS),--steps $(STEPS)) $(if $(SEED),--seed $(SEED))
