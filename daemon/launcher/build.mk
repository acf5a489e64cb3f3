$(eval $(call program,dcprof-launch,$(wildcard daemon/launcher/*.c),))
INSTALL_node += 755:$(B)/bin/dcprof-launch:lib/dcprof/dcprof-launch
