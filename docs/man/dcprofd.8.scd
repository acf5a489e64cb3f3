dcprofd(8)

# NAME

dcprofd - profile the Slurm steps of one node

# SYNOPSIS

*systemctl enable --now dcprofd.socket*

In plugstack.conf: *optional* @PREFIX@/lib/dcprof/spank\_dcprof.so *config*=_FILE_

# DESCRIPTION

dcprofd starts with a node's first profiled step, serves all of them, and ends
linger\_s after the last, once its spool is empty. Where dcprofd.socket is active
systemd starts it; otherwise the plugin does. Do not run it by hand, nor any
of these programs in @PREFIX@/lib/dcprof:

*dcprof-launch*
	Starts dcprofd, in the image dcprof.sif unless runtime is none.

*dcprof-collector*
	Runs as root with no network. Loads the BPF programs and reads /proc and /sys.

*dcprof-reporter*
	Runs as dcprof. Spools the node's profiles, and uploads them to the server.

*dcprof-relay*
	Runs as dcprof-mpi. One MPI rank for each multi-node step. It carries the
	node's profile to the node that uploads for the group.

*dcprof-notice*
	Tells the server why a node has no profile of a step.

# FILES

@SYSCONFDIR@/dcprof/dcprof.conf
	The settings, read at each start.

/run/dcprof
	The socket that steps connect to, for root only.

/var/spool/dcprof
	Profiles that the server has not yet acknowledged.

/var/log/dcprof.log
	The log, where the plugin starts dcprofd. Otherwise see *journalctl -u dcprofd*.

# SEE ALSO

*dcprof*(1), *dcprof.conf*(5), *dcprof-server*(8), *spank*(8)

@PREFIX@/share/doc/dcprof/admin/nodes.md
