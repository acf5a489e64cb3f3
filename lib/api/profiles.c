/* The public calls on whole profiles and their rows. A dcprof_profile is a struct profile. */
#include "lib/api/dcprof.h"
#include "lib/api/failure.h"
#include "lib/findings/findings.h"
#include "lib/import/import.h"
#include "lib/profile/json.h"
#include "lib/render/html.h"
#include "lib/util/alloc.h"

_Thread_local struct error api_failure;

static struct profile *inner(dcprof_profile *profile)
{
    return (struct profile *)profile;
}

const char *dcprof_version(void)
{
    return DCPROF_VERSION;
}

const char *dcprof_error(void)
{
    return api_failure.text;
}

dcprof_profile *dcprof_create(void)
{
    return (dcprof_profile *)profile_create();
}

dcprof_profile *dcprof_read_file(const char *path)
{
    struct profile *profile = import_paths(&(struct import_path){.path = path, .rank = NONE}, 1,
                                           &(struct import_options){.threads = 1}, &api_failure);

    if (profile)
        dcprof_finish((dcprof_profile *)profile);
    return (dcprof_profile *)profile;
}

dcprof_profile *dcprof_read_json(const char *json, size_t length)
{
    return (dcprof_profile *)profile_read_json(json, length, &api_failure);
}

void dcprof_destroy(dcprof_profile *profile)
{
    profile_destroy(inner(profile));
}

void dcprof_merge(dcprof_profile *into, dcprof_profile *from)
{
    profile_merge(inner(into), inner(from));
}

void dcprof_finish(dcprof_profile *profile)
{
    struct config *config = xcalloc(1, sizeof *config);

    config_set_defaults(config);
    profile_finish(inner(profile));
    findings_evaluate(inner(profile), &config->findings, NULL);
    free(config);
}

static int write_with(void (*render)(struct profile *, struct buffer *), dcprof_profile *profile,
                      FILE *out)
{
    struct buffer text = {0};
    int status = 0;

    render(inner(profile), &text);
    if (fwrite(text.data, 1, text.length, out) != text.length || fflush(out) != 0)
        status = error_errno(&api_failure, "cannot write the profile");
    buffer_free(&text);
    return status;
}

int dcprof_write_json(dcprof_profile *profile, FILE *out)
{
    return write_with(profile_write_json, profile, out);
}

int dcprof_write_html(dcprof_profile *profile, FILE *out)
{
    return write_with(render_html, profile, out);
}

dcprof_record dcprof_summary(dcprof_profile *profile)
{
    return (dcprof_record){.data = profile};
}

static const struct table *find_table(dcprof_profile *profile, const char *name)
{
    const struct table *table = profile_table(inner(profile), name);

    if (!table)
        error_set(&api_failure, "a profile has no table '%s'", name);
    return table;
}

int dcprof_first_row(dcprof_profile *profile, const char *table, dcprof_record *row)
{
    const struct table *found = find_table(profile, table);

    *row = (dcprof_record){found, found ? found->rows : NULL};
    return found ? row->data != NULL : -1;
}

int dcprof_next_row(dcprof_record *row)
{
    row->data = row->table && row->data ? ((struct row *)row->data)->hh.next : NULL;
    return row->data != NULL;
}

int dcprof_new_row(dcprof_profile *profile, const char *table, dcprof_record *row)
{
    const struct table *found = find_table(profile, table);

    *row = (dcprof_record){found, found ? table_new_row(found) : NULL};
    return found ? 0 : -1;
}

void dcprof_add_row(dcprof_profile *profile, dcprof_record row)
{
    struct table *table = profile_table(inner(profile), ((struct table *)row.table)->spec->name);

    table_insert(table, row.data);
    table_bound(table);
}

void dcprof_discard_row(dcprof_record row)
{
    if (row.table && row.data)
        table_free_row(row.table, row.data);
}
