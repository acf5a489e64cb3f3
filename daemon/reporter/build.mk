REPORTER_SOURCES := $(wildcard daemon/reporter/*.c daemon/reporter/gather/*.c)
$(eval $(call program,dcprof-reporter,$(REPORTER_SOURCES),libevent_core libcurl libcrypto munge pmix))
