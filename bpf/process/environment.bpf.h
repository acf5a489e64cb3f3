/* Finds the variables that name a rank, in the memory of a program that has just been loaded. No
 * value leaves the kernel but as a digest and its first few characters. */
#pragma once

#include "bpf/common/kernel.bpf.h"
#include "bpf/process/process.h"

enum {
    PIECE_BYTES = 256,
    VALUE_WORDS = 12,
    MAX_ENVIRONMENT_PIECES = 16384,
    MAX_ARGUMENT_PIECES = 4,
};

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, MAX_VARIABLES);
    __type(key, struct variable_name);
    __type(value, __u32);
} variable_indexes SEC(".maps");

/* Too large for the stack. */
struct exec_scratch {
    struct exec_event event;
    char piece[PIECE_BYTES];
    __u64 value[VALUE_WORDS];
};

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct exec_scratch);
} exec_scratches SEC(".maps");

struct string_walk {
    __u64 next, end;
    __u32 options;   /* these are arguments, where a value is the string after its name */
    __u32 continues; /* `next` is in the middle of a long string */
};

static __always_inline struct exec_scratch *exec_scratch(void)
{
    __u32 only = 0;

    return bpf_map_lookup_elem(&exec_scratches, &only);
}

static __always_inline void read_value(struct exec_scratch *scratch, __u32 index, __u64 address)
{
    __u64 digest = 0;

    __builtin_memset(scratch->value, 0, sizeof scratch->value);
    if (index >= MAX_VARIABLES ||
        bpf_probe_read_user_str(scratch->value, sizeof scratch->value, (void *)address) <= 1)
        return;
    for (int i = 0; i < VALUE_WORDS; i++) {
        digest = (digest ^ scratch->value[i]) * HASH_MULTIPLIER;
        digest ^= digest >> 32;
    }
    scratch->event.variables[index].digest = digest | 1;
    __builtin_memcpy(scratch->event.variables[index].head, scratch->value, sizeof(__u64));
}

/* Reads the next string, or the next piece of a long one. If it starts with one of the names that
 * the collector asked for, its value is recorded. Returns 1 to stop bpf_loop. */
static long visit_piece(__u32 number, struct string_walk *walk)
{
    struct exec_scratch *scratch = exec_scratch();
    struct variable_name name = {};
    __u64 start = walk->next;
    bool continues = walk->continues;
    int length = 0;

    if (!scratch || start >= walk->end)
        return 1;
    long size = bpf_probe_read_user_str(scratch->piece, PIECE_BYTES, (void *)start);
    if (size <= 0)
        return 1;
    walk->continues = size == PIECE_BYTES;
    walk->next += size - walk->continues;
    if (continues || (scratch->piece[0] == '-') != walk->options)
        return 0;

    for (; length < VARIABLE_NAME_BYTES - 1; length++) {
        char letter = scratch->piece[length];

        if (letter == '=' || letter == '\0')
            break;
        name.text[length] = letter;
    }
    __u32 *index = bpf_map_lookup_elem(&variable_indexes, &name);
    if (index)
        read_value(scratch, *index, start + length + 1);
    return 0;
}

/* Fills the variables of exec_scratch()->event. */
static __always_inline void read_variables(struct task_struct *task)
{
    struct mm_struct *mm = BPF_CORE_READ(task, mm);
    struct string_walk arguments = {BPF_CORE_READ(mm, arg_start), BPF_CORE_READ(mm, arg_end), true};
    struct string_walk environment = {BPF_CORE_READ(mm, env_start), BPF_CORE_READ(mm, env_end)};

    bpf_loop(MAX_ARGUMENT_PIECES, visit_piece, &arguments, 0);
    bpf_loop(MAX_ENVIRONMENT_PIECES, visit_piece, &environment, 0);
}
