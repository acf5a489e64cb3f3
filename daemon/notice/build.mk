$(eval $(call program,dcprof-notice,$(wildcard daemon/notice/*.c),libcurl libcrypto munge))
INSTALL_node += 755:$(B)/bin/dcprof-notice:lib/dcprof/dcprof-notice
