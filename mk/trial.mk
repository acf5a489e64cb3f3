# Judges the advice by following it, on real programs. PAIR=name,name runs only those pairs.
.PHONY: trial
trial: all workloads
	$(Q)tests/trial/install
	$(Q)env -u MAKEFLAGS -u MAKELEVEL B=$(B) PYTHONPATH=tests $(PYTHON) tests/trial/trial.py \
		$(if $(PAIR),--pairs $(PAIR))
