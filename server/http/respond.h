/* Hands a request's reply to libmicrohttpd. */
#pragma once

#include "server/http/request.h"

/* Returns false if the connection must be closed instead. */
bool respond(struct request *request);
