/* The layers as users and profiles name them. */
#pragma once

#include "lib/wire/step_message.h"

static const struct {
    enum layer bit;
    const char *name;
} layer_names[] = {
    {LAYER_NET, "net"}, {LAYER_TIME, "time"},         {LAYER_NODE, "node"},
    {LAYER_IO, "io"},   {LAYER_SYSCALLS, "syscalls"},
};
