$(eval $(call program,dcprof-gather,$(wildcard gather/*.c),ompi-c libmicrohttpd))
