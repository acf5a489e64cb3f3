# FILES=... checks only those.
.PHONY: lint format
lint: $(GENERATED)
	$(Q)TIDY_FLAGS="$(subst ",\",$(subst ',,$(OUR_CPPFLAGS)))" scripts/lint $(FILES)

format:
	scripts/lint --fix $(FILES)
