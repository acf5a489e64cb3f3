/* The OpenAPI description, made from the route table so that the two cannot differ. */
#include <string.h>

#include "lib/profile/json.h"
#include "lib/util/alloc.h"
#include "server/routes/handlers.h"

static const struct parameter {
    const char *name, *type, *description;
} parameters[] = {
    {"id", "string", "A job as Slurm prints it: 123, 123_4 or 123+1. To read, also 123.0."},
    {"step", "string", "A step, such as 0 or batch."},
    {"link", "integer", "A link's number."},
    {"job", "string", "A job as Slurm prints it."},
    {"rank", "integer", "A node's index in the job."},
    {"pid", "integer", "A process ID."},
    {"name", "string", "The exact name."},
    {"cluster", "string", "Only this cluster's."},
    {"run", "string", "The attempt that holds this run, instead of the newest."},
    {"wait", "number", "Seconds, at most 50, to wait for the job: to end, or for live to begin."},
    {"after", "integer", "As Last-Event-ID. 0 gives every event that is kept."},
    {"mine", "integer", "1 for only the caller's own, even for staff."},
    {"all", "integer", "1 to be refused rather than get only one's own."},
    {"user", "string", "The owner's name."},
    {"state", "string", "running, complete or partial."},
    {"outcome", "string",
     "Any of completed, failed, signal, timeout, cancelled, out_of_memory, preempted and "
     "node_failure, with commas between."},
    {"since", "number", "The window's start, in Unix seconds."},
    {"until", "number", "The window's end, in Unix seconds."},
    {"node", "string", "A node's name."},
    {"mount", "string", "A mount point."},
    {"finding", "string", "A finding's ID."},
    {"q", "string", "A job ID, or text within the name, user, account or partition."},
    {"sort", "string", "start for the newest first, or lost for the most node-seconds lost."},
    {"limit", "integer", "Rows, from 1 to 1000; 50 by default."},
    {"cursor", "string", "The next of the page before."},
    {"lifetime", "number", "Seconds until the link expires."},
};

static const char frame[] =
    "{\"openapi\":\"3.1.0\",\"info\":{\"title\":\"dcprof\",\"version\":\"" DCPROF_VERSION "\"},"
    "\"servers\":[{\"url\":\"../..\"}],\"components\":{\"securitySchemes\":{"
    "\"munge\":{\"type\":\"http\",\"scheme\":\"MUNGE\"},"
    "\"link\":{\"type\":\"http\",\"scheme\":\"bearer\"}},"
    "\"schemas\":{\"profile\":{\"$ref\":\"schema.json\"},"
    "\"error\":{\"type\":\"object\",\"required\":[\"error\"],"
    "\"properties\":{\"error\":{\"type\":\"string\"}}},"
    "\"batch\":{\"type\":\"object\",\"required\":[\"schema\",\"gather\",\"parts\"],"
    "\"properties\":{\"schema\":{\"const\":1},\"gather\":{\"enum\":[\"mpi\",\"direct\",\"local\"]},"
    "\"parts\":{\"type\":\"array\",\"items\":{\"$ref\":\"schema.json\"}}}}}}}";

#define CONTENT(schema) \
    "{\"application/json\":{\"schema\":{\"$ref\":\"#/components/schemas/" schema "\"}}}"

/* The object's member of that name, which is added as an empty object if it is new. */
static struct json_object *member(struct json_object *object, const char *name)
{
    if (!json_object_object_get(object, name))
        json_object_object_add(object, name, allocated(json_object_new_object()));
    return json_object_object_get(object, name);
}

static void set_text(struct json_object *object, const char *name, const char *text)
{
    json_object_object_add(object, name, json_from_text(text));
}

static void set_json(struct json_object *object, const char *name, const char *json)
{
    json_object_object_add(object, name, json_tokener_parse(json));
}

static void add_parameter(struct json_object *list, const char *name, size_t length, bool in_path)
{
    for (const struct parameter *each = parameters; each < parameters + ARRAY_SIZE(parameters);
         each++) {
        if (strlen(each->name) != length || strncmp(each->name, name, length) != 0)
            continue;

        struct json_object *parameter = allocated(json_object_new_object());
        set_text(parameter, "name", each->name);
        set_text(parameter, "in", in_path ? "path" : "query");
        set_json(parameter, "required", in_path ? "true" : "false");
        set_text(parameter, "description", each->description);
        set_text(member(parameter, "schema"), "type", each->type);
        json_object_array_add(list, parameter);
    }
}

static struct json_object *list_parameters(const struct route *route)
{
    struct json_object *list = allocated(json_object_new_array());

    for (const char *name = route->path; (name = strchr(name, '{')); name++)
        add_parameter(list, name + 1, strcspn(name + 1, "}"), true);
    for (const char *name = route->parameters; *name; name += strspn(name, " ")) {
        add_parameter(list, name, strcspn(name, " "), false);
        name += strcspn(name, " ");
    }
    return list;
}

static void describe_operation(struct json_object *operation, const struct route *route)
{
    struct json_object *responses = member(operation, "responses");
    struct json_object *success = member(responses, "200");

    set_text(operation, "summary", route->summary);
    json_object_object_add(operation, "parameters", list_parameters(route));
    set_json(operation, "security",
             route->access == ACCESS_ANYONE  ? "[]"
             : route->access <= ACCESS_STAFF ? "[{\"munge\":[]},{\"link\":[]}]"
                                             : "[{\"munge\":[]}]");
    if (route->access == ACCESS_REPORTER)
        set_json(member(operation, "requestBody"), "content", CONTENT("batch"));
    set_text(success, "description", "Done.");
    member(member(success, "content"), route->content_type);
    if (route->handle == handle_profile) {
        set_json(success, "content", CONTENT("profile"));
        set_json(responses, "202", "{\"description\":\"Still running after the wait.\"}");
    }
    set_json(responses, "default",
             "{\"description\":\"Refused.\",\"content\":" CONTENT("error") "}");
}

void handle_openapi(struct request *request)
{
    struct json_object *document = allocated(json_tokener_parse(frame));

    for (const struct route *route = request->server->routes; route->method; route++) {
        char method[8] = "";

        for (size_t i = 0; route->method[i]; i++)
            method[i] = (char)(route->method[i] - 'A' + 'a');
        describe_operation(member(member(member(document, "paths"), route->path), method), route);
    }
    reply_json(request, document, NULL);
}

void handle_schema(struct request *request)
{
    profile_write_schema(&request->reply.body);
}
