/* Between dcprofd and its reporter. Notices go down a stream socket, requests come up a packet
 * socket. dcprofd keeps each notice until it is acknowledged, and repeats it to a new reporter. */
#pragma once

#include <stdint.h>

enum {
    REPORTER_LINK_VERSION = 1,
    REPORTER_NOTICE_FD = 3,
    REPORTER_REQUEST_FD = 4,
    REPORTER_MAX_RELAYS = 1024,
};

enum notice_type {
    NOTICE_FRAME = 1,      /* one whole frame of the collector follows */
    NOTICE_RESUMED_FRAME,  /* the same, when an earlier reporter has seen it */
    NOTICE_CAUGHT_UP,      /* every step that is running has been announced */
    NOTICE_COLLECTOR_GONE, /* no step is running any more */
};

struct notice {
    uint32_t version;
    uint32_t type;
    uint32_t length;
};

enum request_type {
    REQUEST_ACKNOWLEDGE = 1, /* the oldest notice is dealt with, and its part is in the spool */
    REQUEST_IDLE,            /* the notices so far have left nothing to do */
    REQUEST_START_RELAY,     /* with the relay's socket as SCM_RIGHTS */
    REQUEST_KILL_RELAY,
};

struct request {
    uint32_t type;
    uint32_t relay; /* a number of the reporter's choice */
};
