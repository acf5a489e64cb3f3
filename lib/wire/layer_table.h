/* The one list of layers, for the plugin, the client and the collector. */
#pragma once

#include <stdint.h>

/* X(NAME, name, bit, comes_with) makes LAYER_NAME, the word `name` for users and profiles, and, in
 * the collector only, a reference to `name_layer` (daemon/collector/layer.h).
 *
 * The plugin sends the bits to the collector, so a new layer takes the next free one. A layer with
 * `comes_with` is internal: users never see its name, and a step has it whenever it has one of
 * those layers. The collector calls the layers in the order of the rows. */
#define LAYERS(X)                                                 \
    X(NET, net, 0, 0)                                             \
    X(TIME, time, 1, 0)                                           \
    X(MEMORY, memory, 5, LAYER_TIME | LAYER_NODE)                 \
    X(NODE, node, 2, 0)                                           \
    X(SYSCALL_HOOKS, syscall_hooks, 6, LAYER_IO | LAYER_SYSCALLS) \
    X(IO, io, 3, 0)                                               \
    X(SYSCALLS, syscalls, 4, 0)

#define LAYER_CONSTANT(NAME, name, bit, comes_with) LAYER_##NAME = 1 << (bit),
#define LAYER_ROW_NUMBER(NAME, name, bit, comes_with) LAYER_ROW_##NAME,
#define LAYER_IF_NAMED(NAME, name, bit, comes_with) | ((comes_with) ? 0 : LAYER_##NAME)

enum layer {
    LAYERS(LAYER_CONSTANT)
    /* All that users can ask for. */
    LAYER_ALL = 0 LAYERS(LAYER_IF_NAMED)
};

enum {
    LAYERS(LAYER_ROW_NUMBER) LAYER_COUNT
};

struct layer_row {
    enum layer bit;
    const char *name; /* NULL for an internal layer */
    uint32_t comes_with;
};

extern const struct layer_row layer_table[LAYER_COUNT];

/* 0 if no layer has that name. */
uint32_t layer_named(const char *name);

struct layer_list {
    char text[256];
};
/* "net, time, ..." with `last_separator` before the last name. It does not allocate, because that
 * could abort the plugin's host. */
struct layer_list layer_list_names(const char *last_separator);
