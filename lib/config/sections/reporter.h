/* [reporter]: the gather, the spool and the upload. */
#pragma once

#define REPORTER_KEYS(X)                                                                           \
    X(TEXT, spool_dir, "/var/spool/dcprof", "Holds parts until the server has them.")              \
    X(INT, spool_max_bytes, "256M", "Past this size the spool drops its oldest parts.")            \
    X(REAL, upload_timeout_s, "30", "The longest that one upload may take.")                       \
    X(REAL, retry_max_s, "30", "The longest pause between failed uploads.")                        \
    X(TEXT, token_file, "", "A bearer token for a site url that is not dcprof-server.")            \
    X(INT, port, "6830", "Where reporters meet; open it between compute nodes.")                   \
    X(TEXT, listen, "", "The IP address to listen on; empty for all.")                             \
    X(TEXT, nodes, "", "The compute nodes, as a Slurm node list; no others are contacted.")        \
    X(TEXT, node_addresses, "", "Their host names or addresses, in order, like Slurm's NodeAddr.") \
    X(INT, group_size, "64", "The most nodes in one MPI group, up to 64.")                         \
    X(REAL, join_timeout_s, "5", "The wait for a group's nodes, and then for MPI to start.")       \
    X(REAL, ack_timeout_s, "3", "A node uploads by itself when its first node is silent so long.") \
    X(REAL, batch_wait_s, "0.2", "How long the first node holds a part for those of the others.")  \
    X(TEXT, relay_interface, "",                                                                   \
      "The interface for MPI; empty for the one the reporters meet on.")                           \
    X(INT, relay_port_min, "6900",                                                                 \
      "The first port for MPI; open the range between compute nodes.")                             \
    X(INT, relay_port_count, "256", "The number of ports for MPI.")                                \
    X(INT, max_relays, "32", "Further multi-node steps on a node upload directly.")                \
    X(TEXT, cpus, "", "The CPUs of the reporter and the relays, such as 0-1,64; empty for all.")   \
    X(REAL, stall_timeout_s, "30", "dcprofd replaces a collector or reporter frozen for so long.")
