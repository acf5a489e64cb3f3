#include "cli/load.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "cli/client/fetch.h"
#include "lib/util/file.h"
#include "lib/util/gzip.h"
#include "lib/wire/assembly.h"

/* Pretty-printing makes a profile several times the size that it was written with. */
enum {
    MAX_FILE_BYTES = 8 * PROFILE_MAX_JSON_BYTES
};

static int read_text(const char *path, struct buffer *text, struct error *error)
{
    struct buffer plain = {0};

    if (strcmp(path, "-") == 0 ? file_read_fd(STDIN_FILENO, MAX_FILE_BYTES, text, error) < 0
                               : file_read(path, MAX_FILE_BYTES, text, error) < 0) {
        if (errno == ENOENT)
            error_set(error, "'%s' is neither a file nor a job such as 123, 123.0 or 123_4", path);
        return -1;
    }
    if (!gzip_detect(text->data, text->length))
        return 0;

    int status = gzip_inflate(text->data, text->length, MAX_FILE_BYTES, &plain, error);
    buffer_free(text);
    *text = plain;
    return status < 0 ? error_prefix(error, "%s", path) : 0;
}

static struct profile *decode(struct json_slice text, struct error *error)
{
    struct profile *profile = NULL;
    struct batch batch;

    if (text.data[strspn(text.data, " \t\r\n")] != '{') {
        error_set(error, text.length
                             ? "not a dcprof profile; for logs and captures, use dcprof import"
                             : "the file is empty");
        return NULL;
    }
    if (!batch_detect(text))
        return profile_read_json(text.data, text.length, error);
    if (batch_read(text, &batch, error) == 0)
        profile = assembly_of_batch(&batch);
    batch_free(&batch);
    return profile;
}

static struct profile *load_file(const char *path, struct error *error)
{
    struct profile *profile = NULL;
    struct buffer text = {0};

    if (read_text(path, &text, error) == 0) {
        profile = decode((struct json_slice){text.data, text.length}, error);
        if (!profile)
            error_prefix(error, "%s", path);
    }
    buffer_free(&text);
    return profile;
}

struct profile *load_profile_with(const char *job_or_file, const struct load_options *options,
                                  struct error *error)
{
    struct job_name name;

    return job_name_parse(job_or_file, &name) ? fetch_profile(&name, options, error)
                                              : load_file(job_or_file, error);
}

struct profile *load_profile(const char *job_or_file, struct error *error)
{
    return load_profile_with(job_or_file, &(struct load_options){0}, error);
}

bool load_names_job(const char *job_or_file)
{
    struct job_name name;

    return job_name_parse(job_or_file, &name);
}
