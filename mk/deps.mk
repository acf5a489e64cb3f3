.PHONY: deps
deps:
	$(Q)scripts/deps
