/* [server]: dcprof-server. */
#pragma once

// clang-format off
#define SERVER_KEYS(X) \
    X(TEXT, listen, "0.0.0.0", "The address to listen on; :: for IPv6 and IPv4.") \
    X(INT, port, "6831", "The port to listen on.") \
    X(TEXT, database, "/var/lib/dcprof/dcprof.db", "The SQLite database, on a local disk.") \
    X(TEXT, tls_cert_file, "", "The certificate, as PEM; without one, listen on loopback.") \
    X(TEXT, tls_key_file, "", "Its private key, as PEM.") \
    X(TEXT, web_dir, "/usr/local/share/dcprof/web", "The web pages; read at each request.") \
    X(TEXT, browser_url, "", "The server as browsers reach it, if not at site.url.") \
    X(TEXT, admin_group, "", "Its members read every job and revoke any link, as root does.") \
    X(TEXT, support_group, "", "Its members read every job.") \
    X(TEXT, proxy_user_header, "", "The header in which a login proxy names the user.") \
    X(TEXT, proxy_secret_file, "", "What that proxy sends in X-Dcprof-Proxy-Secret.") \
    X(REAL, max_login_hours, "24", "The longest life of a link from dcprof login.") \
    X(REAL, max_share_days, "90", "The longest life of a link from dcprof share; 0 forbids them.") \
    X(INT, max_connections, "4096", "Further connections are closed at once.") \
    X(INT, max_connections_per_address, "2048", "The same for one client address.") \
    X(INT, max_waits_per_user, "1024", "Live streams and waiting requests that one user may hold.") \
    X(INT, large_uploads, "4", "Large batches decoded at once, and as many more held; 100 MB for each two.") \
    X(REAL, request_timeout_s, "30", "The time to send a request, to take an answer, or to idle.") \
    X(REAL, silence_s, "180", "A step that sends nothing for this long is marked partial.") \
    X(REAL, settle_s, "1", "How long a wait for a whole batch job allows for a late step.") \
    X(INT, live_events, "4096", "Pulses kept for each job, for viewers to resume from.") \
    X(REAL, keep_days, "365", "Older jobs are deleted; 0 keeps them.") \
    X(INT, max_database_bytes, "0", "Beyond this size the oldest jobs are deleted; 0 for no limit.") \
    X(TEXT, forward_url, "", "Each finished step's profile is POSTed here.") \
    X(TEXT, forward_token_file, "", "The bearer token for that endpoint.") \
    X(TEXT, forward_ca_file, "", "The CA that signed its certificate; empty for the system's.")
// clang-format on
