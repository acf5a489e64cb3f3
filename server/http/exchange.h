/* One request's way through the server, as libmicrohttpd's callbacks. */
#pragma once

#include <microhttpd.h>

#include "server/server.h"

struct exchanges {
    struct server *server;
    _Atomic int64_t open;
};

void *exchange_begin(void *exchanges, const char *target, struct MHD_Connection *http);
enum MHD_Result exchange_advance(void *exchanges, struct MHD_Connection *http, const char *path,
                                 const char *method, const char *version, const char *data,
                                 size_t *length, void **state);
void exchange_end(void *exchanges, struct MHD_Connection *http, void **state,
                  enum MHD_RequestTerminationCode reason);
