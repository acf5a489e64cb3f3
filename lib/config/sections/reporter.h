/* [reporter]: the gather, the spool and the upload. */
#pragma once

#define REPORTER_KEYS(X)                                                              \
    X(TEXT, spool_dir, "/var/spool/dcprof", "Holds parts until the server has them.") \
    X(INT, port, "6830", "Where reporters meet; open it between compute nodes.")      \
    X(TEXT, nodes, "", "The compute nodes, as a Slurm node list; no others are contacted.")
