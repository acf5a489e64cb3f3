#include "tests/unit/profile/samples.h"

#include "lib/util/alloc.h"
#include "lib/util/clock.h"
#include "lib/util/text.h"
#include "tests/unit/unit.h"

void sample_seed(unsigned seed)
{
    srand48(seed);
}

int64_t sample_below(int64_t limit)
{
    return (int64_t)(drand48() * (double)limit);
}

static const char *sample_text(void)
{
    static const char *const texts[] = {
        "n2", "n10", "", "caf\xc3\xa9", "\xff\xfe", "a\"b\\c\n\x1b[0m", "\\x41", "</script>,]}:",
    };
    return texts[sample_below(ARRAY_SIZE(texts))];
}

static void set_choice(const struct column *column, const char **text)
{
    const char *word = column->unit;

    while (strchr(word, '|') && sample_below(2))
        word = strchr(word, '|') + 1;
    free((char *)*text);
    *text = xstrndup(word, strcspn(word, "|"));
}

static int64_t sample_number(const struct column *column)
{
    if (column->type == COLUMN_BOOL)
        return sample_below(2);
    if (column->merge == MERGE_KEY || column->merge == MERGE_SAME)
        return sample_below(3);
    return sample_below(INT64_C(1) << sample_below(56));
}

static void fill_record(record_type type, void *record);

static void fill_column(const struct column *column, void *value)
{
    if (column->storage == STORAGE_RECORD)
        fill_record(column->record, value);
    else if (column->storage == STORAGE_NUMBER)
        *(int64_t *)value = sample_number(column);
    else if (column->storage == STORAGE_REAL)
        *(double *)value = drand48() * 1000;
    else if (column->type == COLUMN_CHOICE)
        set_choice(column, value);
    else if (column->storage == STORAGE_TEXT)
        text_set(value, sample_text());

    for (int64_t n = sample_below(4); n > 0; n--) {
        if (column->type == COLUMN_WORDS)
            words_add(value, sample_text());
        else if (column->type == COLUMN_HISTOGRAM)
            histogram_add(value, sample_below(INT64_MAX >> sample_below(63)));
        else if (column->type == COLUMN_SIZES)
            histogram_add_size(value, sample_below(INT64_C(1) << sample_below(33)));
        else if (column->type == COLUMN_SERIES)
            series_add(value, (1700000000 + sample_below(1 << sample_below(16))) * US_PER_S,
                       sample_below(1000));
    }
}

static void fill_record(record_type type, void *record)
{
    COLUMNS_FOR_EACH (column, type)
        if (column->merge != MERGE_DERIVED && sample_below(5))
            fill_column(column, column_value(column, record));
}

struct profile *sample_profile(void)
{
    struct profile *profile = profile_create();

    fill_record(job_columns, &profile->job);
    fill_record(quality_columns, &profile->quality);
    fill_record(totals_columns, &profile->totals);
    for (struct table *table = profile->tables; table < profile->tables + PROFILE_TABLE_COUNT;
         table++) {
        /* Outliers are chosen, not merged; test_groups covers them. */
        if (table->spec->derived || strstr(table->spec->name, "outliers"))
            continue;
        for (int64_t n = sample_below(5); n > 0; n--) {
            void *row = table_new_row(table);

            fill_record(table->spec->columns, row);
            table_insert(table, row);
        }
    }
    TABLE_FOR_EACH (struct launch_row, launch, &profile->launches)
        launch->size = 3;
    return profile;
}

char *sample_json(struct profile *profile)
{
    struct buffer json = {0};

    profile_write_json(profile, &json);
    profile_destroy(profile);
    return buffer_take(&json);
}

struct profile *sample_via_part(struct profile *profile)
{
    struct buffer json = {0};
    struct error error;

    profile_write_part(profile, &json);
    profile_destroy(profile);
    assert_in_range(json.length, 1, 2000000);
    profile = profile_read_json(json.data, json.length, &error);
    if (!profile)
        fail_msg("%s", error.text);
    buffer_free(&json);
    return profile;
}

struct profile *sample_merge_randomly(struct profile **profiles, size_t count)
{
    while (count > 1) {
        size_t taken = (size_t)sample_below((int64_t)count);
        struct profile *from = profiles[taken];

        profiles[taken] = profiles[--count];
        profile_merge(profiles[sample_below((int64_t)count)], from);
    }
    return profiles[0];
}
