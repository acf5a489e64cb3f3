.PHONY: check-newest
check-newest:
	$(Q)tests/stacks/check-newest $(B)/newest-root
