/* The commands' connection to dcprof-server. */
#pragma once

#include "lib/util/json.h"
#include "lib/wire/http.h"

struct client {
    struct config config;
    struct http_client *http;
};

struct client *client_open(struct error *error);
/* Accepts NULL. */
void client_close(struct client *client);

/* As http_send, with time-outs, and with a failure in words for a user. */
int client_send(struct client *client, struct http_request request, struct http_response *response,
                struct error *error);
/* One whole exchange with the configured server. Returns its answer, or NULL after saying on stderr
 * why there is none. */
struct json_object *client_ask(const char *method, const char *path);

/* An answer's fields. What is null or absent gives NULL or NaN. */
const char *answer_text(struct json_object *object, const char *name);
double answer_number(struct json_object *object, const char *name);
/* Prints it as a line of JSON, and releases it. */
void answer_print(struct json_object *answer);
