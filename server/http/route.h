/* Matching a request to one of the server's routes. The first match counts. */
#pragma once

#include "server/http/request.h"

enum access {
    ACCESS_ANYONE,
    ACCESS_VIEWER, /* anyone identified; what they find depends on who they are */
    ACCESS_STAFF,
    ACCESS_COMMAND, /* by MUNGE only, so no other site's page can make a browser do it */
    ACCESS_REPORTER,
};

struct route {
    const char *method;
    const char *path; /* {name} stands for one segment */
    enum access access;
    void (*handle)(struct request *request);
    const char *parameters; /* of the query, separated by spaces; others are refused */
    const char *content_type;
    const char *summary;
};

/* Sets the request's route and captures, or refuses it. */
bool route_find(struct request *request);
/* A proxy may or may not have removed the site's prefix. */
const char *route_below_prefix(const struct server *server, const char *path);
