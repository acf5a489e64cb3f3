/* [site]: what every program needs to know. */
#pragma once

#define SITE_KEYS(X)                                                                               \
    X(TEXT, url, "",                                                                               \
      "The server, as nodes and users reach it: https://HOST:PORT, with any prefix.")              \
    X(TEXT, ca_file, "", "The CA that signed its certificate; empty for the CAs of the system.")   \
    X(TEXT, job_link, "",                                                                          \
      "If url is the site's own endpoint: a job's page there, with {job} for its ID.")             \
    X(TEXT, munge_socket, "", "The socket of munged; empty for its default.")                      \
    X(TEXT, server_user, "dcprof-server", "Runs dcprof-server; credentials are restricted to it.") \
    X(TEXT, reporter_user, "dcprof", "Runs the reporters; the only user that may upload.")         \
    X(TEXT, relay_user, "dcprof-mpi", "Runs the relays.")                                          \
    X(TEXT, run_dir, "/run/dcprof", "Holds the socket and lock of a node.")
