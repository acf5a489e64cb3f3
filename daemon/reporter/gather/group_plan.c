#include "daemon/reporter/gather/group_plan.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "lib/util/alloc.h"

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const struct site_node *)a)->name, ((const struct site_node *)b)->name);
}

static int expand_lists(struct site_nodes *site, const struct reporter_config *config,
                        struct error *error)
{
    if (*config->nodes && hostlist_expand(config->nodes, &site->names, error) < 0)
        return error_prefix(error, "[reporter] nodes");
    if (!*config->node_addresses)
        return 0;
    if (hostlist_expand(config->node_addresses, &site->addresses, error) < 0)
        return error_prefix(error, "[reporter] node_addresses");
    if (site->addresses.count != site->names.count)
        return error_set(error, "[reporter] has %zu nodes but %zu node_addresses",
                         site->names.count, site->addresses.count);
    return 0;
}

int site_nodes_load(struct site_nodes *site, const struct reporter_config *config,
                    struct error *error)
{
    *site = (struct site_nodes){0};
    int status = expand_lists(site, config, error);

    if (status < 0)
        site_nodes_free(site);
    char **addresses = site->addresses.count ? site->addresses.names : site->names.names;
    site->sorted = xcalloc(site->names.count + 1, sizeof *site->sorted);
    for (size_t i = 0; i < site->names.count; i++)
        site->sorted[i] = (struct site_node){site->names.names[i], addresses[i]};
    qsort(site->sorted, site->names.count, sizeof *site->sorted, compare_names);
    return status;
}

void site_nodes_free(struct site_nodes *site)
{
    hostlist_free(&site->names);
    hostlist_free(&site->addresses);
    free(site->sorted);
    *site = (struct site_nodes){0};
}

static int add_node(struct group_plan *plan, const struct site_nodes *site, const char *name,
                    struct error *error)
{
    const struct site_node *node = bsearch(&(struct site_node){.name = name}, site->sorted,
                                           site->names.count, sizeof *node, compare_names);

    if (!node)
        return error_set(error, "%s is not among [reporter] nodes", name);
    for (size_t i = 0; i < plan->count; i++)
        if (plan->nodes[i] == node)
            return error_set(error, "its node list names %s twice", name);
    plan->nodes[plan->count++] = node;
    return 0;
}

int group_plan_make(struct group_plan *plan, const struct site_nodes *site,
                    const struct hostlist *step, const char *own_node, int64_t group_size,
                    struct error *error)
{
    size_t own = 0;

    while (own < step->count && strcmp(step->names[own], own_node) != 0)
        own++;
    if (own == step->count)
        return error_set(error, "its node list lacks this node");

    size_t groups = howmany(step->count, (size_t)MIN(MAX(group_size, 1), RELAY_MAX_RANKS));
    size_t group = own * groups / step->count;
    size_t first = howmany(group * step->count, groups);
    size_t end = howmany((group + 1) * step->count, groups);

    *plan = (struct group_plan){.own = own - first};
    for (size_t i = first; i < end; i++)
        if (add_node(plan, site, step->names[i], error) < 0)
            return -1;
    return 0;
}
