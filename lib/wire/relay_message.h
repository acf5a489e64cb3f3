/* Between a reporter and one of its relays, over a stream socket: a header, then `length` bytes.
 * The relay exits when the socket closes. */
#pragma once

#include <stdint.h>

enum {
    RELAY_FD = 3,
    RELAY_MAX_RANKS = 64,
    RELAY_MAX_BYTES = 5 << 20,
};

enum relay_message_type {
    RELAY_START = 1, /* to it: NUL-terminated NAME=VALUE settings; `rank` is the world's size */
    RELAY_READY,     /* from it: MPI is up */
    RELAY_SEND,      /* to it: bytes for rank 0 */
    RELAY_SENT,      /* from it: rank 0 has them, and it may be told to send again */
    RELAY_EXPECT,    /* to rank 0: a uint32_t, the length of what `rank` is sending */
    RELAY_RECEIVED,  /* from rank 0: the bytes that `rank` sent */
    RELAY_FORGET,    /* to rank 0: `rank` has gone */
};

struct relay_message {
    uint32_t type;
    uint32_t rank;
    uint32_t length;
};
