# Installation, in three parts: install-client, install-node and install-server. Each builds only
# what it needs, so the client needs no Slurm, MPI or BPF. Any makefile adds a file with
#
#     INSTALL_client += MODE:SOURCE:DESTINATION       (or INSTALL_node, INSTALL_server)
#
# where DESTINATION is below PREFIX. MODE `text` is 644 with @PREFIX@ and the like filled in.

INSTALL_client += 755:$(B)/bin/dcprof:bin/dcprof \
	text:modulefiles/dcprof.tcl:share/dcprof/modulefiles/tcl/dcprof/$(VERSION) \
	text:modulefiles/dcprof.lua:share/dcprof/modulefiles/lua/dcprof/$(VERSION).lua \
	text:slurm.conf.d/dcprof.conf:share/dcprof/slurm.conf.d/dcprof.conf
INSTALL_node += 755:$(B)/bin/dcprof-gather:bin/dcprof-gather
INSTALL_server += 755:$(B)/bin/dcprof-server:sbin/dcprof-server

PARTS := client node server
field = $(word $(1),$(subst :, ,$(2)))
destination = "$(DESTDIR)$(PREFIX)/$(call field,3,$(1))"
FILL_IN := sed 's|@PREFIX@|$(PREFIX)|g; s|@SYSCONFDIR@|$(SYSCONFDIR)|g; s|@VERSION@|$(VERSION)|g'

# install(1) replaces a file rather than rewriting it, so running programs keep the old one.
define install_file
$(Q)$(if $(filter text:%,$(1)), \
	$(FILL_IN) $(call field,2,$(1)) | install -D -m 644 /dev/stdin, \
	install -D -m $(call field,1,$(1)) $(call field,2,$(1))) $(call destination,$(1))

endef

.PHONY: install install-config uninstall $(PARTS:%=install-%)
install: $(PARTS:%=install-%)

# The example becomes the site's configuration, unless there is one.
CONFIG := "$(DESTDIR)$(SYSCONFDIR)/dcprof/dcprof.conf"
install-config:
	$(Q)[ -e $(CONFIG) ] || $(FILL_IN) slurm.conf.d/dcprof.conf | install -D -m 644 /dev/stdin $(CONFIG)

.SECONDEXPANSION:
$(PARTS:%=install-%): install-%: $$(foreach entry,$$(INSTALL_$$*),$$(call field,2,$$(entry)))
	$(foreach entry,$(INSTALL_$*),$(call install_file,$(entry)))

uninstall:
	$(Q)rm -f $(foreach part,$(PARTS),$(foreach entry,$(INSTALL_$(part)),$(call destination,$(entry))))
	$(Q)for folder in "$(DESTDIR)$(PREFIX)"/lib/dcprof "$(DESTDIR)$(PREFIX)"/share/dcprof \
		"$(DESTDIR)$(PREFIX)"/share/doc/dcprof; do \
		[ ! -d "$$folder" ] || find "$$folder" -depth -type d -empty -delete; done
