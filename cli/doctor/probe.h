/* Looking at the machine. Text that is returned is the caller's to free, and NULL on failure. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "cli/doctor/check.h"
#include "lib/wire/http.h"

/* Without the white space at its end. */
char *probe_file(const char *path);
/* Runs a program from PATH, for at most a minute. Returns its stdout and stderr together. */
char *probe_command(const char *const *argv, bool *succeeded);
/* Whether the program succeeds. Its last line becomes what was seen. */
bool probe_works(const char *const *argv, struct diagnosis *diagnosis);
/* Asks the server who the caller is. Fails unless the status is 200, with errno as http_send leaves
 * it, or EINVAL for a url that cannot be used. The caller frees the response's body. */
int probe_server(const struct site_config *site, struct http_response *response,
                 struct error *error);
/* Whether something on this machine has the TCP port. */
bool probe_port_is_taken(int64_t port);

enum verdict check_account(const char *name, struct diagnosis *diagnosis);
/* That the file is there, that `user` can read it, and that the world cannot. */
enum verdict check_secret(const char *path, const char *user, struct diagnosis *diagnosis);
