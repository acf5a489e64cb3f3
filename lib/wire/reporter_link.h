/* Between dcprofd and its reporter. Messages go down a stream socket, requests come up a packet
 * socket. dcprofd keeps each message until it is acknowledged, and repeats it to a new reporter. */
#pragma once

#include <stdint.h>

enum {
    REPORTER_LINK_VERSION = 1,
    REPORTER_MESSAGE_FD = 3,
    REPORTER_REQUEST_FD = 4,
    REPORTER_MAX_RELAYS = 1024,
};

enum dcprofd_message_type {
    DCPROFD_FRAME = 1,      /* one whole frame of the collector follows */
    DCPROFD_RESUMED_FRAME,  /* the same, when an earlier reporter has seen it */
    DCPROFD_CAUGHT_UP,      /* every step that is running has been announced */
    DCPROFD_COLLECTOR_GONE, /* no step is running any more */
};

struct dcprofd_message {
    uint32_t version;
    uint32_t type;
    uint32_t length;
};

enum reporter_request_type {
    REQUEST_ACKNOWLEDGE = 1, /* the oldest message is dealt with, and its part is in the spool */
    REQUEST_IDLE,            /* the messages so far have left nothing to do */
    REQUEST_START_RELAY,     /* with the relay's socket as SCM_RIGHTS */
    REQUEST_KILL_RELAY,
};

struct reporter_request {
    uint32_t type;
    uint32_t relay; /* a number of the reporter's choice */
};
