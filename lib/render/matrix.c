#include "lib/render/matrix.h"

#include <math.h>
#include <sys/param.h>

#include "lib/render/grid.h"
#include "lib/util/alloc.h"
#include "lib/util/text.h"
#include "lib/util/units.h"

enum {
    MAX_SIZE = 32,
    MAX_NUMERIC_SIZE = 6,
    NUMBER_WIDTH = 10,
    LABEL_WIDTH = 13,
};

/* Launchers also send data. The matrix is by rank as long as ranks have this share of the
 * traffic. */
#define LEAST_RANK_SHARE 0.9

struct matrix {
    const char *launch; /* NULL when it is by node */
    const char **nodes; /* in order */
    int64_t places;     /* ranks or nodes */
    int64_t span;       /* of them in each row */
    int size;
    double bytes[MAX_SIZE][MAX_SIZE];
    double most, left_out;
    bool has_tcp, has_copies;
};

static bool is_within(const struct link_row *link, const char *launch)
{
    return known(link->from_rank) && known(link->to_rank) &&
           text_equal(link->from_launch, launch) && text_equal(link->to_launch, launch);
}

static void choose_ranks(struct matrix *matrix, const struct profile *profile)
{
    const struct link_row *heaviest = NULL;
    double all = 0, within = 0;
    int64_t highest = 0;

    TABLE_FOR_EACH (const struct link_row, link, &profile->links)
        if (is_within(link, link->from_launch) && (!heaviest || link->bytes > heaviest->bytes))
            heaviest = link;
    if (!heaviest || !heaviest->from_launch)
        return;
    TABLE_FOR_EACH (const struct link_row, link, &profile->links) {
        all += (double)or_zero(link->bytes);
        if (is_within(link, heaviest->from_launch)) {
            within += (double)or_zero(link->bytes);
            highest = MAX(highest, MAX(link->from_rank, link->to_rank));
        }
    }
    if (within >= LEAST_RANK_SHARE * all && highest < INT32_MAX) {
        matrix->launch = heaviest->from_launch;
        matrix->places = highest + MIN(MAX(profile->groups.rows.rank_span, 1), INT32_MAX);
    }
}

static int compare_names(const void *a, const void *b)
{
    return text_compare(*(const char *const *)a, *(const char *const *)b);
}

static void choose_nodes(struct matrix *matrix, const struct profile *profile)
{
    const char **names = xcalloc(2 * table_count(&profile->links) + 1, sizeof *names);
    size_t count = 0;

    TABLE_FOR_EACH (const struct link_row, link, &profile->links) {
        if (link->from_node && link->to_node) {
            names[count++] = link->from_node;
            names[count++] = link->to_node;
        }
    }
    qsort(names, count, sizeof *names, compare_names);
    for (size_t i = 0; i < count; i++)
        if (matrix->places == 0 || !text_equal(names[i], names[matrix->places - 1]))
            names[matrix->places++] = names[i];
    matrix->nodes = names;
}

static int64_t place_of(const struct matrix *matrix, int64_t rank, const char *node)
{
    if (matrix->launch)
        return rank;

    const char **found =
        bsearch(&node, matrix->nodes, (size_t)matrix->places, sizeof node, compare_names);
    return found ? found - matrix->nodes : NONE;
}

static void fill(struct matrix *matrix, const struct profile *profile)
{
    TABLE_FOR_EACH (const struct link_row, link, &profile->links) {
        int64_t from = place_of(matrix, link->from_rank, link->from_node);
        int64_t to = place_of(matrix, link->to_rank, link->to_node);

        if (!known(from) || !known(to) || (matrix->launch && !is_within(link, matrix->launch))) {
            matrix->left_out += (double)or_zero(link->bytes);
            continue;
        }
        double *cell = &matrix->bytes[from / matrix->span][to / matrix->span];
        *cell += (double)or_zero(link->bytes);
        matrix->most = fmax(matrix->most, *cell);
        matrix->has_tcp |= text_equal(link->transport, "tcp");
        matrix->has_copies |= text_equal(link->transport, "cma");
    }
}

static char *label_of(const struct matrix *matrix, int row)
{
    long long first = row * matrix->span;
    long long last = MIN(first + matrix->span, matrix->places) - 1;

    if (!matrix->launch)
        return xasprintf("%s%s", matrix->nodes[first], last > first ? "..." : "");
    return last > first ? xasprintf("%lld-%lld", first, last) : xasprintf("%lld", first);
}

static void add_label(const struct matrix *matrix, int row, struct grid *grid)
{
    char *label = label_of(matrix, row);

    grid_add(grid, label);
    free(label);
}

static void write_numbers(const struct matrix *matrix, int indent, struct terminal *terminal)
{
    struct grid grid = {.columns = matrix->size + 1, .is_text[0] = true};

    grid_add(&grid, matrix->launch ? "rank, to:" : "node, to:");
    for (int to = 0; to < matrix->size; to++)
        add_label(matrix, to, &grid);
    for (int from = 0; from < matrix->size; from++) {
        add_label(matrix, from, &grid);
        for (int to = 0; to < matrix->size; to++)
            grid_add(&grid,
                     matrix->bytes[from][to] > 0 ? units_bytes(matrix->bytes[from][to]).text : ".");
    }
    grid_finish(&grid, terminal, "", indent);
}

static void write_shades(const struct matrix *matrix, int indent, struct terminal *terminal)
{
    for (int from = 0; from < matrix->size; from++) {
        char *label = label_of(matrix, from);

        terminal_pad(terminal, indent);
        terminal_put_cell(terminal, STYLE_PLAIN, label, LABEL_WIDTH, true);
        terminal_put(terminal, STYLE_FAINT, " |");
        for (int half = 0; half < 2 * matrix->size; half++)
            terminal_shade(terminal, matrix->bytes[from][half / 2] / matrix->most);
        terminal_put(terminal, STYLE_FAINT, "|");
        terminal_end_line(terminal);
        free(label);
    }
}

static bool numbers_fit(const struct matrix *matrix, int room, const struct terminal *terminal)
{
    int widest = NUMBER_WIDTH;

    for (int row = 0; row < matrix->size; row++) {
        char *label = label_of(matrix, row);

        widest = MAX(widest, terminal_text_width(terminal, label) + 2);
        free(label);
    }
    return matrix->size <= MAX_NUMERIC_SIZE && (matrix->size + 1) * widest < room;
}

static void write_key(const struct matrix *matrix, bool numeric, int indent,
                      struct terminal *terminal)
{
    struct buffer key = {0};

    if (!numeric)
        buffer_printf(&key, "%s send from rows to columns; the darkest is %s. ",
                      matrix->launch ? "Ranks" : "Nodes", units_bytes(matrix->most).text);
    if (matrix->has_copies)
        buffer_printf(&key, "%s copies within a node, of which only the large ones are seen. ",
                      matrix->has_tcp ? "This includes" : "These are");
    if (matrix->left_out > 0)
        buffer_printf(&key, "Another %s is not shown.", units_bytes(matrix->left_out).text);
    if (key.length)
        terminal_paragraph(terminal, STYLE_PLAIN, "", indent, STYLE_FAINT, key.data);
    buffer_free(&key);
}

void matrix_write(const struct profile *profile, int size, int indent, struct terminal *terminal)
{
    struct matrix matrix = {0};
    int room = terminal->width - indent;

    choose_ranks(&matrix, profile);
    if (!matrix.launch)
        choose_nodes(&matrix, profile);

    /* A row must hold whole groups of ranks. */
    int64_t unit = matrix.launch ? MIN(MAX(profile->groups.rows.rank_span, 1), INT32_MAX) : 1;
    size = MAX(1, MIN(MIN(size, MAX_SIZE), (room - LABEL_WIDTH - 3) / 2));
    matrix.span = roundup(howmany(MAX(matrix.places, 1), size), unit);
    matrix.size = (int)howmany(matrix.places, matrix.span);
    fill(&matrix, profile);

    if (matrix.most > 0) {
        bool numeric = numbers_fit(&matrix, room, terminal);

        (numeric ? write_numbers : write_shades)(&matrix, indent, terminal);
        write_key(&matrix, numeric, indent, terminal);
    }
    free(matrix.nodes);
}
