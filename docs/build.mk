# Manual pages. Their lists of commands and keys come from the programs' own descriptions.
MAN := $(B)/man

$(MAN)/dcprof.1: docs/man/dcprof.1.scd docs/man/list-commands $(B)/bin/dcprof
	@mkdir -p $(@D)
	$(Q)docs/man/list-commands $(B)/bin/dcprof >$@.list
	$(Q)scdoc <$< | sed -e '/^GENERATED/{r $@.list' -e 'd}' >$@

$(MAN)/dcprof.conf.5: docs/man/dcprof.conf.5.scd $(MAN)/list-keys
	$(Q)$(MAN)/list-keys >$@.list
	$(Q)scdoc <$< | sed -e '/^GENERATED/{r $@.list' -e 'd}' >$@

$(MAN)/dcprof-server.8: docs/man/dcprof-server.8.scd
	@mkdir -p $(@D)
	$(Q)scdoc <$< >$@

$(MAN)/list-keys: $(call objects,docs/man/list_keys.c)
	@mkdir -p $(@D)
	$(Q)$(CC) $(OUR_LDFLAGS) $(LDFLAGS) -o $@ $<

all: $(MAN)/dcprof.1 $(MAN)/dcprof.conf.5 $(MAN)/dcprof-server.8
INSTALL_client += text:$(MAN)/dcprof.1:share/man/man1/dcprof.1 \
	text:$(MAN)/dcprof.conf.5:share/man/man5/dcprof.conf.5
INSTALL_server += text:$(MAN)/dcprof-server.8:share/man/man8/dcprof-server.8
