# Each tests/fuzz/NAME.c is a libFuzzer target, under ASan and UBSan. `make fuzz` runs each for
# SECONDS, from the files in tests/fixtures/import/NAME or tests/fuzz/NAME; FUZZ=NAME picks one.
SECONDS ?= 600
FUZZ ?= $(basename $(notdir $(wildcard tests/fuzz/*.c)))
# The folders of lib/ that targets use.
FUZZ_FOLDERS += util profile import

.PHONY: fuzz fuzzers
TEST_PROGRAMS += fuzzers
fuzzers:
	$(Q)$(MAKE) --no-print-directory B=$(B)/fuzz COMPONENTS=lib CC=clang CFLAGS='-O1 -g' \
		SANITIZE='-fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all' \
		LIB_SOURCES='$(wildcard $(FUZZ_FOLDERS:%=lib/%/*.c) $(FUZZ_FOLDERS:%=lib/%/*/*.c))' \
		$(FUZZ:%=$(B)/fuzz/fuzz-%)

$(B)/fuzz-%: $(B)/obj/tests/fuzz/%.o $(LIB)
	@echo "  LINK  $@"
	$(Q)$(call link,) -fsanitize=fuzzer

fuzz: $(FUZZ:%=fuzz-run-%)
fuzz-run-%: fuzzers
	@mkdir -p $(B)/fuzz/corpus/$*
	$(B)/fuzz/fuzz-$* -max_total_time=$(SECONDS) -max_len=16384 -timeout=20 -verbosity=0 \
		-entropic=0 -print_funcs=0 -print_final_stats=1 -artifact_prefix=$(B)/fuzz/$*- \
		$(B)/fuzz/corpus/$* $(wildcard tests/fixtures/import/$* tests/fuzz/$*)
