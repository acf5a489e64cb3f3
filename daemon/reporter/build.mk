$(eval $(call program,dcprof-reporter,$(wildcard daemon/reporter/*.c),libevent_core libcurl libcrypto munge pmix))
