/* [collector]: the process and net layers, and the collector's life. */
#pragma once

#define COLLECTOR_KEYS(X) \
    X(REAL, linger_s, "60", "How long the collector stays after its last step.")
