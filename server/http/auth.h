/* Who is asking: by MUNGE, by a link's token, or by a header from the site's login proxy. */
#pragma once

#include "server/http/request.h"

/* From the headers alone: fills in the viewer, and refuses one that the route is not for. */
bool auth_admit(struct request *request);
/* Once the body is in: refuses a MUNGE credential that was made for another request. */
bool auth_confirm(struct request *request);
/* For a request that lasts: whether its links are still in force. */
bool auth_is_still_valid(const struct request *request);

/* Gives the browser the cookie that stands for a link's token, or refuses a bad token. `job` is the
 * job's name in the link's path, if it has one. */
bool auth_set_cookie(struct request *request, const char *token, const char *job);
