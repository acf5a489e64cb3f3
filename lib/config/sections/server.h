/* [server]: dcprof-server. */
#pragma once

#define SERVER_KEYS(X)                                                     \
    X(TEXT, listen, "0.0.0.0", "The address to listen on.")                \
    X(INT, port, "6831", "The port to listen on.")                         \
    X(TEXT, database, "/var/lib/dcprof/dcprof.db", "The SQLite database.") \
    X(TEXT, tls_cert_file, "", "The certificate, as PEM.")                 \
    X(TEXT, tls_key_file, "", "Its private key, as PEM.")                  \
    X(TEXT, web_dir, "/usr/local/share/dcprof/web", "The web pages; read at each request.")
