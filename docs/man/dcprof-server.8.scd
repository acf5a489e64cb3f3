dcprof-server(8)

# NAME

dcprof-server - store and serve the profiles of Slurm jobs

# SYNOPSIS

*dcprof-server* [*--config* _FILE_] [*--backup* _FILE_ | *--restore* _FILE_ | *--delete-user* _USER_]

# DESCRIPTION

Receives the figures that compute nodes upload, merges them, keeps them in SQLite, and
serves them to *dcprof*(1) and to browsers. Its settings are the [site] and [server]
sections of *dcprof.conf*(5). Started as root, it becomes server\_user first.
SIGTERM stops it gracefully.

# OPTIONS

GENERATED

# SEE ALSO

*dcprof*(1), *dcprof.conf*(5)

@PREFIX@/share/doc/dcprof/admin/server.md and reference/api.md
