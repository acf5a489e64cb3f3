# The manual. The man pages' lists of commands, options and keys come from the programs themselves.
MAN := $(B)/man

# $(call man_page,PART,PAGE): made from docs/man/PAGE.scd, and installed with that part.
define man_page
all: $(MAN)/$(2)
INSTALL_$(1) += text:$(MAN)/$(2):share/man/man$(subst .,,$(suffix $(2)))/$(2)
endef
$(eval $(call man_page,client,dcprof.1))
$(eval $(call man_page,client,dcprof.conf.5))
$(eval $(call man_page,node,dcprof-gather.1))
$(eval $(call man_page,node,dcprofd.8))
$(eval $(call man_page,server,dcprof-server.8))
INSTALL_client += $(foreach page,$(wildcard docs/*/*.md), \
	644:$(page):$(page:docs/%=share/doc/dcprof/%))

# PAGE.list takes the place of the line GENERATED.
$(MAN)/%: docs/man/%.scd
	@mkdir -p $(@D)
	$(Q)scdoc <$< >$@
	$(Q)sed -i -e '/^GENERATED/{r $@.list' -e 'd}' $@

$(addprefix $(MAN)/,dcprof.1 dcprof.conf.5 dcprof-gather.1 dcprof-server.8): %: %.list

$(MAN)/dcprof.1.list: $(B)/bin/dcprof
$(MAN)/dcprof-gather.1.list: $(B)/bin/dcprof-gather
$(MAN)/dcprof-server.8.list: $(B)/bin/dcprof-server
$(addprefix $(MAN)/,dcprof.1.list dcprof-gather.1.list dcprof-server.8.list): docs/man/list-help
	@mkdir -p $(@D)
	$(Q)docs/man/list-help $(filter $(B)/bin/%,$^) >$@

$(MAN)/dcprof.conf.5.list: $(MAN)/list-keys
	$(Q)$< >$@

$(MAN)/list-keys: $(call objects,docs/man/list_keys.c)
	@mkdir -p $(@D)
	$(Q)$(CC) $(OUR_LDFLAGS) $(LDFLAGS) -o $@ $<
