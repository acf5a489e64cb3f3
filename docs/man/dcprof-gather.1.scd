dcprof-gather(1)

# NAME

dcprof-gather - follow BCC's TCP logs on many nodes, and gather them over MPI

# SYNOPSIS

*mpirun* --map-by ppr:1:node *dcprof-gather* _LOG_... [_OPTION_]...

# DESCRIPTION

Each rank follows the logs that tcpaccept, tcpconnect, tcpconnlat, tcplife and
tcpretrans write on its node. Rank 0 gathers a summary for each process, and
prints it, writes it to a file or serves it. It needs no Slurm plugin, server
or root. For a report on logs that are complete, use *dcprof import*.

A log is read from its start. It may appear later, be rotated, or be a named
pipe. A node that does not answer delays no other.

# OPTIONS

GENERATED

# SEE ALSO

*dcprof*(1), *mpirun*(1)

@PREFIX@/share/doc/dcprof/user/dcprof-gather.md has the fields, routes and limits.
