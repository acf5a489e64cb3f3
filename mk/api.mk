# libdcprof: lib/api and what it needs from the rest of lib/, of which nothing else is exported.
SONAME := libdcprof.so.0

all: $(B)/lib/$(SONAME)
$(B)/lib/$(SONAME): $(call objects,$(wildcard lib/api/*.c)) $(LIB)
	@mkdir -p $(@D)
	@echo "  LINK  $@"
	$(Q)$(call link,libpcap) -shared -Wl,-soname,$(SONAME)

# A linker script stands in for the usual symbolic link, so that it installs like any other file.
$(B)/lib/libdcprof.so:
	@mkdir -p $(@D)
	$(Q)echo 'INPUT($(SONAME))' >$@

INSTALL_client += 644:$(B)/lib/$(SONAME):lib/$(SONAME) 644:$(B)/lib/libdcprof.so:lib/libdcprof.so \
	644:lib/api/dcprof.h:include/dcprof.h text:lib/api/dcprof.pc.in:lib/pkgconfig/dcprof.pc \
	$(foreach file,$(wildcard examples/*.*),644:$(file):share/doc/dcprof/$(file))
