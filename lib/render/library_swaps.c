/* File names alone do not show that a library was replaced: OpenBLAS also ships a libblas.so.3.
 * What shows it is CPU time moving from one file to another. But one implementation also spreads
 * its time over several files, in shares that vary between runs. So nearly all the time must move,
 * and to or from a file that the other run never used. */
#include "lib/render/library_swaps.h"

#include "lib/util/alloc.h"
#include "lib/util/text.h"

DEFINE_RECORD(swap_row, SWAP_COLUMNS);

enum {
    LEAST_CPU_US = 100000, /* a handful of samples */
    MINOR_PERCENT = 10,
};

static const char *const kinds[][2] = {{"blas", "BLAS"}, {"mpi", "MPI"}, {"openmp", "OpenMP"}};

static const struct table_spec swaps_spec = {.name = "changed_libraries", ROWS_OF(swap_row)};

/* One run's libraries of one kind. */
struct library_use {
    const struct profile *profile;
    const struct library_row *busiest;
    int64_t cpu_us;
};

static struct library_use use_of(const struct profile *profile, const char *kind)
{
    struct library_use use = {profile, NULL, 0};

    TABLE_FOR_EACH (const struct library_row, library, &profile->libraries) {
        if (!library->name || !text_equal(library->kind, kind))
            continue;
        value_add(&use.cpu_us, library->cpu_us);
        if (!use.busiest || library->cpu_us > use.busiest->cpu_us)
            use.busiest = library;
    }
    return use;
}

static double percent_in(const struct library_use *use, const struct library_row *library)
{
    const struct library_row *own = table_find(&use->profile->libraries, library);

    return own ? 100 * (double)or_zero(own->cpu_us) / (double)use->cpu_us : 0;
}

static bool is_swap(const struct library_use *a, const struct library_use *b)
{
    if (!a->busiest || !b->busiest || a->cpu_us < LEAST_CPU_US || b->cpu_us < LEAST_CPU_US)
        return false;

    double old_in_b = percent_in(b, a->busiest), new_in_a = percent_in(a, b->busiest);
    return old_in_b < MINOR_PERCENT && new_in_a < MINOR_PERCENT && (old_in_b == 0 || new_in_a == 0);
}

struct table library_swaps_between(const struct profile *a, const struct profile *b)
{
    struct table swaps = {.spec = &swaps_spec};

    for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
        struct library_use in_a = use_of(a, kinds[i][0]), in_b = use_of(b, kinds[i][0]);

        if (!is_swap(&in_a, &in_b))
            continue;

        struct swap_row *swap = table_row(&swaps, &(struct swap_row){.kind = kinds[i][0]});
        text_set(&swap->a_name, in_a.busiest->name);
        text_set(&swap->b_name, in_b.busiest->name);
        swap->a_cpu_us = in_a.cpu_us;
        swap->b_cpu_us = in_b.cpu_us;
    }
    return swaps;
}

const char *library_kind_title(const char *kind)
{
    for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
        if (text_equal(kind, kinds[i][0]))
            return kinds[i][1];
    return kind;
}
