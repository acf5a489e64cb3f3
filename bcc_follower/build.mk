$(eval $(call program,dcprof-gather,$(wildcard bcc_follower/*.c),ompi-c libmicrohttpd))
