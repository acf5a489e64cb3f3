# Lmod, for the tests of the modulefiles. Debian's package conflicts with Environment Modules, so it
# is unpacked rather than installed.
TEST_PROGRAMS += $(B)/lmod
DOWNLOAD_LMOD := apt-get -qq -o APT::Sandbox::User=root -o Acquire::Retries=5 download lmod

$(B)/lmod:
	$(Q)rm -rf $@.new && mkdir -p $@.new
	$(Q)(cd $@.new && { $(DOWNLOAD_LMOD) || { apt-get update -qq && $(DOWNLOAD_LMOD); }; }) && \
		dpkg-deb --extract $@.new/*.deb $@.new && mv $@.new $@ || \
		echo "cannot fetch Lmod; its tests will not run" >&2
