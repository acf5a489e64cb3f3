# Built by `make rpm`, which defines dcprof_version, package_release and slurm_release.
# Not %%{_libdir}: the programs find each other below PREFIX/lib.
%global own_lib %{_prefix}/lib
%global settings PREFIX=%{_prefix} SYSCONFDIR=%{_sysconfdir} WERROR= INIH_STATIC=-linih

Name: dcprof
Version: %{dcprof_version}
Release: %{package_release}%{?dist}
Summary: Profiler for Slurm jobs: the client
License: GPL-2.0-or-later
Source0: dcprof-%{version}.tar.gz
BuildRequires: bpftool clang gcc make scdoc slurm-devel squashfs-tools uthash-devel
BuildRequires: pkgconfig(inih) pkgconfig(json-c) pkgconfig(libbpf) pkgconfig(libcap)
BuildRequires: pkgconfig(libcrypto) pkgconfig(libcurl) pkgconfig(libevent) pkgconfig(libmicrohttpd)
BuildRequires: pkgconfig(libpcap) pkgconfig(munge) pkgconfig(pmix) pkgconfig(sqlite3) pkgconfig(zlib)
BuildRequires: pkgconfig(jemalloc) pkgconfig(libdeflate) openmpi-devel
Requires: iproute, procps-ng
Requires(post): /usr/bin/systemd-sysusers

%description
dcprof shows where a job's time, traffic and I/O go. This package holds the
dcprof command, its library, its configuration and its accounts.

%package node
Summary: Profiler for Slurm jobs: the plugin and the node's daemons
Requires: dcprof = %{version}-%{release}, munge
Requires: slurm >= %{slurm_release}, slurm < %{slurm_release}.999
Recommends: apptainer

%description node
For compute and login nodes: the SPANK plugin, built for one release of Slurm,
and the container image that the plugin starts.

%package server
Summary: Profiler for Slurm jobs: the server
Requires: dcprof = %{version}-%{release}, munge

%description server
The server that stores the profiles, and its web pages.

%prep
%setup -q

%build
%{?set_build_flags}
%make_build %{settings}

%install
make %{settings} install install-config DESTDIR=%{buildroot}

%post
systemd-sysusers dcprof.conf
ldconfig

%postun -p /sbin/ldconfig

%post node
systemctl enable dcprofd.socket dcprofd.service >/dev/null 2>&1 || :
systemctl start dcprofd.socket >/dev/null 2>&1 || :

%preun node
[ "$1" -gt 0 ] || systemctl disable --now dcprofd.socket dcprofd.service >/dev/null 2>&1 || :

%preun server
[ "$1" -gt 0 ] || systemctl disable --now dcprof-server.service >/dev/null 2>&1 || :

%postun server
[ "$1" -eq 0 ] || systemctl try-restart dcprof-server.service >/dev/null 2>&1 || :

%files
%license LICENSE
%dir %{_sysconfdir}/dcprof
%config(noreplace) %{_sysconfdir}/dcprof/dcprof.conf
%{_bindir}/dcprof
%{_includedir}/dcprof.h
%{own_lib}/libdcprof.so*
%{own_lib}/pkgconfig/dcprof.pc
%{own_lib}/sysusers.d/dcprof.conf
%dir %{_datadir}/dcprof
%dir %{_datadir}/dcprof/slurm.conf.d
%{_datadir}/dcprof/modulefiles
%{_datadir}/dcprof/slurm.conf.d/dcprof.conf
%{_datadir}/bash-completion/completions/dcprof
%{_datadir}/doc/dcprof
%{_mandir}/man1/dcprof.1*
%{_mandir}/man5/*

%files node
%{_bindir}/dcprof-gather
%{own_lib}/dcprof
%{own_lib}/systemd/system/dcprofd.*
%{_datadir}/dcprof/slurm.conf.d/plugstack.conf
%{_mandir}/man1/dcprof-gather.1*
%{_mandir}/man8/dcprofd.8*

%files server
%{_sbindir}/dcprof-server
%{own_lib}/systemd/system/dcprof-server.service
%{_datadir}/dcprof/web
%{_mandir}/man8/dcprof-server.8*
