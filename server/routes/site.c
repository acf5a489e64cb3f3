/* The site view, for staff. */
#include "server/store/site.h"

#include "lib/util/clock.h"
#include "server/routes/handlers.h"

enum {
    DAY_S = 86400,
    DEFAULT_ROWS = 50,
    MAX_ROWS = 1000,
};

static bool read_window(struct request *request, int default_days, struct window *window)
{
    *window = (struct window){.until_us = clock_wall_us(), .limit = DEFAULT_ROWS};
    if (!request_seconds(request, "until", &window->until_us))
        return false;
    window->since_us = or_zero(window->until_us - US_PER_S * DAY_S * default_days);
    return request_seconds(request, "since", &window->since_us) &&
           request_int(request, "limit", 1, MAX_ROWS, &window->limit) &&
           (window->since_us < window->until_us ||
            refuse(request, 400, "since must be before until"));
}

void handle_site_load(struct request *request)
{
    const char *mount = request_query(request, "mount"), *node = request_query(request, "node");
    struct window window;
    struct error error;

    if (!mount == !node)
        refuse(request, 400, "give either mount or node");
    else if (read_window(request, 1, &window))
        reply_json(request, store_site_load(request->server->store, mount, node, &window, &error),
                   &error);
}

void handle_site_mounts(struct request *request)
{
    struct window window;
    struct error error;

    if (read_window(request, 1, &window))
        reply_json(request, store_site_mounts(request->server->store, &window, &error), &error);
}

void handle_site_nodes(struct request *request)
{
    struct window window;
    struct error error;

    if (read_window(request, 7, &window))
        reply_json(request, store_site_nodes(request->server->store, &window, &error), &error);
}
