#include "cli/output.h"

#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/command.h"
#include "lib/findings/findings.h"
#include "lib/profile/json.h"
#include "lib/render/report.h"
#include "lib/util/alloc.h"
#include "lib/util/file.h"
#include "lib/util/log.h"

static int fail(const struct error *error)
{
    log_line("%s", error->text);
    return EXIT_FAILURE;
}

int output_option(struct output_options *options, int option, char **argv)
{
    if (option == 'o')
        options->path = optarg;
    else if (option == OUTPUT_OPTION_FORMAT + OUTPUT_BRIEF ||
             option == OUTPUT_OPTION_FORMAT + OUTPUT_JSON)
        options->format = option - OUTPUT_OPTION_FORMAT;
    else
        return option_error(option, argv);
    return EXIT_SUCCESS;
}

int output_check(const struct output_options *options)
{
    struct error error;

    if (!options->path)
        return EXIT_SUCCESS;

    char *copy = xstrdup(options->path);
    bool exists = access(options->path, F_OK) == 0;
    int status = access(exists ? options->path : dirname(copy), W_OK);
    if (status < 0)
        error_errno(&error, "cannot write %s", options->path);
    free(copy);
    return status < 0 ? fail(&error) : EXIT_SUCCESS;
}

static int deliver(const struct buffer *text, const char *path, struct error *error)
{
    if (!path) {
        fwrite(text->data, 1, text->length, stdout);
        return 0;
    }
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (fd < 0 || file_write_fd(fd, text->data, text->length) < 0 || close(fd) < 0)
        return error_errno(error, "cannot write %s", path);
    return 0;
}

int output_write(struct profile *profile, const struct output_options *options)
{
    struct buffer text = {0};
    struct config config;
    struct error error;

    profile_finish(profile);
    if (!profile->findings.rows) {
        if (config_load_for_user(&config, &error) < 0)
            return fail(&error);
        findings_evaluate(profile, &config.findings, NULL);
    }
    if (options->format == OUTPUT_JSON)
        profile_write_json(profile, &text);
    else
        render_brief(profile, &text);

    int status = deliver(&text, options->path, &error);
    buffer_free(&text);
    return status < 0 ? fail(&error) : EXIT_SUCCESS;
}
