$(eval $(call program,dcprof,$(wildcard cli/*.c cli/*/*.c),libcurl libcrypto munge libpcap))
$(eval $(call registry,commands,$(patsubst cli/cmd_%.c,%,$(wildcard cli/cmd_*.c)),cli/main.c))
