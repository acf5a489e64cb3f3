#include "cli/load.h"

#include <errno.h>

#include "lib/import/saved.h"
#include "lib/wire/assembly.h"

static struct profile *decode(struct span text, struct error *error)
{
    struct json_slice json = {text.at, span_length(text)};
    struct profile *profile = NULL;
    struct batch batch;

    if (!saved_is_json(text)) {
        error_set(error, span_empty(text)
                             ? "the file is empty"
                             : "not a dcprof profile; for logs and captures, use dcprof import");
        return NULL;
    }
    if (!batch_detect(json))
        return profile_read_json(json.data, json.length, error);
    if (batch_read(json, &batch, error) == 0)
        profile = assembly_of_batch(&batch);
    batch_free(&batch);
    return profile;
}

static struct profile *load_file(const char *path, struct error *error)
{
    struct input *input = input_open(path, NULL, error);
    struct profile *profile = NULL;
    struct span text;

    if (!input && errno == ENOENT) {
        error_set(error, "'%s' is neither a file nor a job such as 123, 123.0 or 123_4", path);
        return NULL;
    }
    if (input && saved_read_text(input, &text, error) == 0)
        profile = decode(text, error);
    if (!profile)
        error_prefix(error, "%s", path);
    input_close(input);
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
