#include "cli/doctor/probe.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/util/account.h"
#include "lib/util/file.h"

enum {
    MAX_TEXT_BYTES = 4 << 20,
    COMMAND_TIMEOUT_S = 60,
    SERVER_TIMEOUT_S = 15,
};

static char *take_trimmed(struct buffer *text, int status)
{
    if (status < 0) {
        buffer_free(text);
        return NULL;
    }
    while (text->length > 0 && isspace((unsigned char)text->data[text->length - 1]))
        buffer_set_length(text, text->length - 1);
    return buffer_take(text);
}

char *probe_file(const char *path)
{
    struct buffer text = {0};

    return take_trimmed(&text, file_read(path, MAX_TEXT_BYTES, &text, &(struct error){0}));
}

char *probe_command(const char *const *argv, bool *succeeded)
{
    struct buffer text = {0};
    int ends[2], wait_status = -1;

    *succeeded = false;
    if (pipe2(ends, O_CLOEXEC) < 0)
        return NULL;
    pid_t child = fork();
    if (child == 0) {
        dup2(ends[1], STDOUT_FILENO);
        dup2(ends[1], STDERR_FILENO);
        alarm(COMMAND_TIMEOUT_S);
        execvp(argv[0], (char **)argv);
        _exit(EXIT_FAILURE);
    }
    close(ends[1]);
    int status = file_read_fd(ends[0], MAX_TEXT_BYTES, &text, &(struct error){0});
    close(ends[0]);
    *succeeded = child > 0 && waitpid(child, &wait_status, 0) == child && wait_status == 0;
    return take_trimmed(&text, status);
}

bool probe_works(const char *const *argv, struct diagnosis *diagnosis)
{
    bool succeeded;
    char *output = probe_command(argv, &succeeded);
    const char *last_line = output && strrchr(output, '\n') ? strrchr(output, '\n') + 1 : output;

    error_set(&diagnosis->seen, "%s", last_line && *last_line ? last_line : "it failed silently");
    free(output);
    return succeeded;
}

int probe_server(const struct site_config *site, struct http_response *response,
                 struct error *error)
{
    const struct http_request request = {.path = "/api/v1/me", .timeout_s = SERVER_TIMEOUT_S};
    struct http_client *client = http_client_create(&(struct http_options){.site = site}, error);
    int cause = EINVAL;

    if (client)
        cause = http_send(client, &request, response, error) < 0 ? errno : 0;
    http_client_destroy(client);
    if (cause) {
        response->status = 0;
        errno = cause;
        return -1;
    }
    return response->status == 200 ? 0 : http_response_error(response, error);
}

bool probe_port_is_taken(int64_t port)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons((uint16_t)port)};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

    if (fd < 0)
        return false;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    bool is_taken = bind(fd, &address, sizeof address) < 0 && errno == EADDRINUSE;
    close(fd);
    return is_taken;
}

enum verdict check_account(const char *name, struct diagnosis *diagnosis)
{
    struct account account;

    if (account_by_name(name, &account, &diagnosis->seen) < 0)
        return advise(
            VERDICT_FAILED, diagnosis,
            "useradd --system --user-group --uid UID %.64s, with one UID on every machine", name);
    if (account.uid != 0 && account.gid != 0)
        return VERDICT_OK;
    error_set(&diagnosis->seen, "%s has root's uid or group", account.name);
    return advise(VERDICT_FAILED, diagnosis, "name an account of its own in [site]");
}

enum verdict check_secret(const char *path, const char *user, struct diagnosis *diagnosis)
{
    struct account owner = {0};
    struct stat file;

    if (stat(path, &file) < 0) {
        error_errno(&diagnosis->seen, "%.300s", path);
        return advise(VERDICT_FAILED, diagnosis, "install -m 600 -o %.64s FILE %.300s", user, path);
    }
    account_by_name(user, &owner, &diagnosis->seen);
    bool is_readable =
        file.st_uid == owner.uid || (file.st_gid == owner.gid && file.st_mode & S_IRGRP);
    if (is_readable && !(file.st_mode & S_IRWXO))
        return passed(diagnosis, "%.300s is private to %.64s", path, user);
    error_set(&diagnosis->seen, "%.300s is not private to %.64s", path, user);
    return advise(VERDICT_FAILED, diagnosis, "chown %.64s %.200s; chmod 600 %.200s", user, path,
                  path);
}
