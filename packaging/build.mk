INSTALL_client += 644:packaging/dcprof.bash:share/bash-completion/completions/dcprof \
	644:packaging/systemd/dcprof.sysusers:lib/sysusers.d/dcprof.conf
unit = text:packaging/systemd/$(1):lib/systemd/system/$(1)
INSTALL_node += $(call unit,dcprofd.socket) $(call unit,dcprofd.service)
INSTALL_server += $(call unit,dcprof-server.service)

# Packages are built in build/packages, from a copy of the files that git knows.
PACKAGES_DIR := $(B)/packages
SOURCE_NAME := dcprof-$(VERSION)
OUTSIDE_MAKE := env -u MAKEFLAGS -u MAKELEVEL -u B
# Raise it to build one version again, such as for a new Slurm, so that the result is an upgrade.
PACKAGE_RELEASE ?= 1
# Whoever builds a package maintains it. Debian insists on an address, so the default is one that
# cannot exist.
DEBFULLNAME ?= Local build of dcprof
DEBEMAIL ?= no-address@dcprof.invalid

.PHONY: dist deb rpm check-packages
dist:
	$(Q)mkdir -p $(PACKAGES_DIR)
	$(Q)git -c safe.directory='*' ls-files -z >$(PACKAGES_DIR)/files
	$(Q)tar --null --files-from $(PACKAGES_DIR)/files --transform 's|^|$(SOURCE_NAME)/|S' \
		--owner 0 --group 0 -czf $(PACKAGES_DIR)/$(SOURCE_NAME).tar.gz

deb: dist
	$(Q)cd $(PACKAGES_DIR) && rm -rf $(SOURCE_NAME) debug *.deb && tar -xzf $(SOURCE_NAME).tar.gz && \
		cd $(SOURCE_NAME) && cp -r packaging/debian . && \
		sed -i -e 's/@VERSION@/$(VERSION)+$(PACKAGE_RELEASE)/' -e "s/@DATE@/$$(date -R)/" \
			-e "s|@MAINTAINER@|$(DEBFULLNAME) <$(DEBEMAIL)>|" debian/changelog debian/control && \
		$(OUTSIDE_MAKE) dpkg-buildpackage --build=binary --no-sign
	$(Q)cd $(PACKAGES_DIR) && mkdir -p debug && find . -maxdepth 1 -name '*-dbgsym_*' -exec mv -t debug {} +
	@ls $(PACKAGES_DIR)/*.deb

# On Debian, rpm knows nothing of what is installed.
rpm: dist
	$(Q)$(OUTSIDE_MAKE) rpmbuild -bb $(if $(wildcard /etc/debian_version),--nodeps) \
		--define '_topdir $(abspath $(PACKAGES_DIR))/rpm' --define 'dcprof_version $(VERSION)' \
		--define '_sourcedir $(abspath $(PACKAGES_DIR))' --define '_rpmdir $(abspath $(PACKAGES_DIR))' \
		--define 'slurm_release $(basename $(SLURM_VERSION))' \
		--define 'package_release $(PACKAGE_RELEASE)' packaging/dcprof.spec
	@ls $(PACKAGES_DIR)/*/*.rpm

# Follows the admin guide on two fresh machines. It needs root and a Debian mirror.
check-packages:
	$(Q)scripts/deps build packaging tests on-demand/package-checks
	$(Q)$(MAKE) --no-print-directory deb
	$(Q)$(PYTEST) tests/packages/check_admin_guide.py
