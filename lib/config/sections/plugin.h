/* [plugin]: how dcprofd starts on a node, and who may profile what. */
#pragma once

#define PLUGIN_KEYS(X)                                                                            \
    X(BOOL, enabled, "yes", "With no, the flag is accepted and nothing is profiled.")             \
    X(TEXT, users, "", "Who may profile: user names and @groups. Empty for everyone.")            \
    X(TEXT, partitions, "", "The partitions whose jobs may be profiled. Empty for all.")          \
    X(TEXT, layers, "all", "The layers that jobs may have.")                                      \
    X(TEXT, default_layers, "",                                                                   \
      "Profile every job, quietly, with these. PARTITION:LIST words override a plain LIST.")      \
    X(TEXT, exact, "whole-node",                                                                  \
      "Who may lift the overhead budget: any of anyone, whole-node, user names and @groups.")     \
    X(REAL, min_interval_s, "1", "The shortest interval that a job may ask for.")                 \
    X(TEXT, runtime, "apptainer", "apptainer, singularity, the path of either, or none.")         \
    X(TEXT, image, "", "The image that holds dcprofd. Empty for the installed one.")              \
    X(TEXT, binds, "", "More paths of the host that the container may read.")                     \
    X(TEXT, log_file, "/var/log/dcprof.log",                                                      \
      "The log of dcprofd, where systemd does not start it.")                                     \
    X(REAL, start_timeout_s, "5", "How long a step waits for dcprofd before it runs unprofiled.") \
    X(REAL, summary_wait_s, "10", "How long srun waits for the closing summary.")
