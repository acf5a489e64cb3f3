#include "cli/client/client.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "lib/util/alloc.h"
#include "lib/util/log.h"

enum {
    CONNECT_TIMEOUT_S = 5,
    ANSWER_TIMEOUT_S = 120, /* the largest jobs take a while to merge */
};

struct client *client_open(struct error *error)
{
    struct client *client = xcalloc(1, sizeof *client);

    if (config_load_for_user(&client->config, error) == 0)
        client->http =
            http_client_create(&(struct http_options){.site = &client->config.site}, error);
    if (client->http)
        return client;
    free(client);
    return NULL;
}

void client_close(struct client *client)
{
    if (client)
        http_client_destroy(client->http);
    free(client);
}

int client_send(struct client *client, struct http_request request, struct http_response *response,
                struct error *error)
{
    request.connect_timeout_s = CONNECT_TIMEOUT_S;
    if (!request.timeout_s && !request.on_data)
        request.timeout_s = ANSWER_TIMEOUT_S;
    if (http_send(client->http, &request, response, error) == 0)
        return 0;
    if (errno == EACCES)
        return -1;
    return error_set(error, "the server at %s %s", client->config.site.url,
                     errno == ECONNREFUSED ? "cannot be reached"
                     : errno == ETIMEDOUT  ? "does not answer"
                                           : "broke off the connection");
}

static int exchange(struct client *client, const char *method, const char *path,
                    struct json_object **answer, struct error *error)
{
    struct http_response response;
    int status = client_send(client, (struct http_request){.method = method, .path = path},
                             &response, error);

    if (status == 0 && response.status != 200)
        status = http_response_error(&response, error);
    if (status == 0 && (json_parse((struct json_slice){response.body.data, response.body.length},
                                   answer, error) < 0 ||
                        !*answer))
        status =
            error_set(error, "%s does not answer as dcprof-server does", client->config.site.url);
    buffer_free(&response.body);
    return status;
}

struct json_object *client_ask(const char *method, const char *path)
{
    struct json_object *answer = NULL;
    struct error error;
    struct client *client = client_open(&error);

    if (!client || exchange(client, method, path, &answer, &error) < 0)
        log_line("%s", error.text);
    client_close(client);
    return answer;
}

const char *answer_text(struct json_object *object, const char *name)
{
    return json_object_get_string(json_object_object_get(object, name));
}

double answer_number(struct json_object *object, const char *name)
{
    struct json_object *value = json_object_object_get(object, name);

    return value ? json_object_get_double(value) : NAN;
}

void answer_print(struct json_object *answer)
{
    struct buffer text = {0};

    json_append(&text, answer);
    puts(text.data);
    buffer_free(&text);
}
