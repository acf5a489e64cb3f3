INSTALL_client += 644:packaging/dcprof.bash:share/bash-completion/completions/dcprof \
	644:packaging/systemd/dcprof.sysusers:lib/sysusers.d/dcprof.conf
unit = text:packaging/systemd/$(1):lib/systemd/system/$(1)
INSTALL_node += $(call unit,dcprofd.socket) $(call unit,dcprofd.service)
INSTALL_server += $(call unit,dcprof-server.service)

# Packages are built in build/packages, from a copy of the files that git knows.
PACKAGES_DIR := $(B)/packages
SOURCE_NAME := dcprof-$(VERSION)
OUTSIDE_MAKE := env -u MAKEFLAGS -u MAKELEVEL -u B

.PHONY: dist deb rpm
dist:
	$(Q)mkdir -p $(PACKAGES_DIR)
	$(Q)git -c safe.directory='*' ls-files -z >$(PACKAGES_DIR)/files
	$(Q)tar --null --files-from $(PACKAGES_DIR)/files --transform 's|^|$(SOURCE_NAME)/|S' \
		--owner 0 --group 0 -czf $(PACKAGES_DIR)/$(SOURCE_NAME).tar.gz

deb: dist
	$(Q)cd $(PACKAGES_DIR) && rm -rf $(SOURCE_NAME) && tar -xzf $(SOURCE_NAME).tar.gz && \
		cd $(SOURCE_NAME) && cp -r packaging/debian . && \
		sed -i 's/@VERSION@/$(VERSION)/' debian/changelog && \
		$(OUTSIDE_MAKE) dpkg-buildpackage --build=binary --no-sign
	@ls $(PACKAGES_DIR)/*.deb

# On Debian, rpm knows nothing of what is installed.
rpm: dist
	$(Q)$(OUTSIDE_MAKE) rpmbuild -bb $(if $(wildcard /etc/debian_version),--nodeps) \
		--define '_topdir $(abspath $(PACKAGES_DIR))/rpm' --define 'dcprof_version $(VERSION)' \
		--define '_sourcedir $(abspath $(PACKAGES_DIR))' --define '_rpmdir $(abspath $(PACKAGES_DIR))' \
		--define 'slurm_release $(basename $(SLURM_VERSION))' packaging/dcprof.spec
	@ls $(PACKAGES_DIR)/*/*.rpm
