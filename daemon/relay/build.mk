$(eval $(call program,dcprof-relay,$(wildcard daemon/relay/*.c),ompi-c))
