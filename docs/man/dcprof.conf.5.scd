dcprof.conf(5)

# NAME

dcprof.conf - the settings of dcprof's plugin, daemons, server and client

# SYNOPSIS

@SYSCONFDIR@/dcprof/dcprof.conf

# DESCRIPTION

One INI file, the same on every machine. It holds no secrets. Everyone must be
able to read it, and only root to write it or the folders above it.

A line is _[section]_, _key = value_, or a comment that begins with # or ;. A value
may be quoted, and a comment may follow it after a blank. A later
setting replaces an earlier one. Whole numbers may end in K, M, G or T, which
multiply by 1024. Keys that end in \_s are seconds. A mistake is reported with
its line and the nearest valid key; *dcprof doctor* shows it.

The plugin reads the file at every step, so changes in [plugin] and [files] need no
restart. dcprofd reads the other sections when it starts; it exits by itself after
linger\_s without a step. dcprof-server must be restarted.

# KEYS

Each is shown with its default.

GENERATED

# SEE ALSO

*dcprof*(1), *dcprofd*(8), *dcprof-server*(8), *spank*(8)

@PREFIX@/share/doc/dcprof/admin/nodes.md and admin/server.md
