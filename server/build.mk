SERVER_PACKAGES := libmicrohttpd sqlite3 libcurl libcrypto munge jemalloc
$(eval $(call program,dcprof-server,$(wildcard server/*.c server/*/*.c),$(SERVER_PACKAGES)))

# For tests/fuzz/batch.c.
FUZZ_FOLDERS += wire
