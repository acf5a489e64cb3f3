# System call numbers, from the kernel's headers: a CALL(name, number) line for each. The 32-bit
# list is empty on a machine whose headers have none.
SYSCALL_NUMBERS := $(B)/gen/syscalls_native.inc $(B)/gen/syscalls_32.inc
GENERATED += $(SYSCALL_NUMBERS)
$(call objects,lib/util/syscall_table.c): $(SYSCALL_NUMBERS)

$(B)/gen/syscalls_native.inc: HEADER := asm/unistd.h
$(B)/gen/syscalls_32.inc: HEADER := asm/unistd_32.h
$(SYSCALL_NUMBERS):
	@mkdir -p $(@D)
	$(Q)include='#if __has_include(<$(HEADER)>)\n#include <$(HEADER)>\n#endif\n'; \
	{ printf "$$include"; printf "$$include" | $(CC) -E -dM -x c - | \
		sed -n '/__NR_\(syscalls\|arch_specific\)/d; s/^#define __NR_\([a-z0-9_]*\) .*/CALL("\1", __NR_\1)/p'; \
	} | $(CC) -E -P -x c - | sed -n '/^CALL/p' >$@
