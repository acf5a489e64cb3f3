#include "lib/import/origin.h"

#include "lib/util/alloc.h"
#include "lib/util/text.h"
#include "lib/wire/layer_table.h"

struct rank_row *origin_rank(struct profile *profile, const char *node, int64_t rank)
{
    struct rank_row *row =
        profile_ranks(profile, &(struct rank_row){.launch = IMPORT_LAUNCH, .rank = rank});
    struct launch_row *launch =
        profile_launches(profile, &(struct launch_row){.launch = IMPORT_LAUNCH});

    text_set(&row->node, node);
    launch->size = (int64_t)table_count(&profile->ranks);
    launch->start_us = profile->job.start_us;
    launch->end_us = profile->job.end_us;
    return row;
}

void origin_add_totals(struct profile *profile, const char *node, int64_t rank)
{
    if (node) {
        struct node_row *row = profile_nodes(profile, &(struct node_row){.node = node});

        row->start_us = profile->job.start_us;
        row->end_us = profile->job.end_us;
        record_merge(counters_columns, &row->counters, &profile->totals.counters);
    }
    if (known(rank)) {
        struct rank_row *row = origin_rank(profile, node, rank);

        row->start_us = profile->job.start_us;
        row->end_us = profile->job.end_us;
        record_merge(counters_columns, &row->counters, &profile->totals.counters);
    }
}

void origin_layers(struct profile *profile, const char *const *measured)
{
    for (; *measured; measured++)
        words_add(&profile->quality.layers, *measured);
    for (size_t i = 0; i < LAYER_COUNT; i++)
        if (layer_table[i].name && !profile_has_layer(profile, layer_table[i].name))
            words_add(&profile->quality.layers_off, layer_table[i].name);
}
