/* Where a task is in user space, and on whose behalf a system library such as libc is working.
 * All that depends on the processor is here. */
#pragma once

#include "bpf/time/library.bpf.h"

enum {
    NO_SYSCALL = -1,      /* in a page fault, or interrupted */
    FOREIGN_SYSCALL = -2, /* a 32-bit call, with numbers of its own */
};

struct user_context {
    __u64 ip, sp, frame, link;
    __u64 first_argument;
    __s64 syscall;
};

/* The first frame outside the system libraries. */
struct caller {
    __u64 slot; /* where its return address is on the stack; 0 if it is not there */
    __u64 return_address;
    __u32 kind; /* enum library_kind; LIBRARY_SYSTEM if none was found */
};

#if defined(__TARGET_ARCH_x86)

enum {
    SAMPLE_IP_INDEX = 16, /* in a perf event's context */
    SLOT_BYTES = 16,      /* the ABI puts every return address 8 bytes past a multiple of this */
    MAX_SLOTS = 128,
    SLOTS_AFTER_GUESS = 24,
    FUNCTION_BYTES = 4096, /* the most that a system library's function is taken to span */
    STACK_BYTES = 1 << 16, /* a word this close to its own slot, or to 0, is not code */
    USER_ADDRESS_BITS = 47,
};

static __always_inline void read_context_of(__u64 task, __u64 registers, struct user_context *user)
{
    struct pt_regs *regs = (void *)registers;

    *user = (struct user_context){
        .ip = BPF_CORE_READ(regs, ip),
        .sp = BPF_CORE_READ(regs, sp),
        .frame = BPF_CORE_READ(regs, bp),
        .first_argument = BPF_CORE_READ(regs, di),
        .syscall = BPF_CORE_READ(regs, orig_ax),
    };
    if (BPF_CORE_READ((struct task_struct *)task, thread_info.status) & TS_COMPAT)
        user->syscall = FOREIGN_SYSCALL;
}

enum {
    NOT_A_CALL = 0,
    INDIRECT_CALL = 1,
};

/* Instructions, as little-endian numbers. */
#define ENDBR64 0xfa1e0ff3
enum {
    BND_PREFIX = 0xf2,
    CALL_RELATIVE = 0xe8,
    CALL_THROUGH_RIP = 0x15ff,
    JUMP_THROUGH_RIP = 0x25ff,
};

/* A stub in the linkage table is [endbr64] [bnd] jmp *OFFSET(%rip). */
static __always_inline __u64 through_linkage_table(__u64 target)
{
    __u64 code = read_user_word(target);

    if ((__u32)code == ENDBR64)
        code = read_user_word(target += 4);
    if ((__u8)code == BND_PREFIX)
        code = read_user_word(target += 1);
    return (__u16)code == JUMP_THROUGH_RIP ? read_user_word(target + 6 + (__s32)(code >> 16))
                                           : target;
}

/* An indirect call is 0xff, then a byte with 2 in its middle bits. */
static __always_inline bool ends_in_indirect_call(__u64 code, int length)
{
    return ((code >> (64 - 8 * length)) & 0x38ff) == 0x10ff;
}

/* The function that the instruction before `address` called, or NOT_A_CALL or INDIRECT_CALL. */
__noinline __u64 callee_before(__u64 address)
{
    __u64 code = read_user_word(address - sizeof code);
    __u64 relative = address + (__s32)(code >> 32);

    if ((__u8)(code >> 24) == CALL_RELATIVE)
        return through_linkage_table(relative);
    if ((__u16)(code >> 16) == CALL_THROUGH_RIP)
        return read_user_word(relative);
    return ends_in_indirect_call(code, 2) || ends_in_indirect_call(code, 3) ||
                   ends_in_indirect_call(code, 4) || ends_in_indirect_call(code, 6) ||
                   ends_in_indirect_call(code, 7)
               ? INDIRECT_CALL
               : NOT_A_CALL;
}

struct stack_scan {
    __u64 slot, end;
    __u64 inner; /* an address in the last system function that was passed */
    struct caller best;
};

/* Examines one slot of the stack, and returns whether to go on.
 *
 * Libraries are built without frame pointers, so the stack is searched for return addresses: words
 * that point just past a call instruction. A frame also holds stale ones, left by earlier calls. So
 * a word is certain only if its call leads to the very function that the scan has just left. If
 * none is certain, as after a tail call, the first one that was found is used. */
__noinline int scan_slot(struct stack_scan *scan)
{
    if (!scan || scan->slot >= scan->end)
        return false;

    __u64 slot = scan->slot, word = read_user_word(slot);
    scan->slot += SLOT_BYTES;
    if (word < STACK_BYTES || word >> USER_ADDRESS_BITS ||
        word - slot + STACK_BYTES < 2 * STACK_BYTES)
        return true;

    int kind = library_kind_at(word);
    __u64 callee = kind == NOT_CODE ? NOT_A_CALL : callee_before(word);
    if (callee == NOT_A_CALL)
        return true;
    if (kind == LIBRARY_SYSTEM) {
        scan->inner = word;
        return true;
    }

    bool certain = scan->inner - callee < FUNCTION_BYTES;
    if (!scan->best.slot)
        scan->end = slot + SLOT_BYTES * SLOTS_AFTER_GUESS;
    if (certain || !scan->best.slot)
        scan->best = (struct caller){.slot = slot, .return_address = word, .kind = kind};
    return !certain;
}

__noinline int find_caller(const struct user_context *user, struct caller *caller)
{
    if (!user || !caller)
        return 0;

    struct stack_scan scan = {
        .slot = user->sp | 8,
        .end = user->sp + SLOT_BYTES * MAX_SLOTS,
        .inner = user->ip,
        .best.kind = LIBRARY_SYSTEM,
    };
    for (int i = 0; i < MAX_SLOTS && scan_slot(&scan); i++)
        ;
    *caller = scan.best;
    return 0;
}

#elif defined(__TARGET_ARCH_arm64)

enum {
    SAMPLE_IP_INDEX = 32,
    MAX_FRAMES = 16,
    SIGNATURE_BITS = 16,
};

static __always_inline void read_context_of(__u64 task, __u64 registers, struct user_context *user)
{
    struct pt_regs *regs = (void *)registers;

    *user = (struct user_context){
        .ip = BPF_CORE_READ(regs, pc),
        .sp = BPF_CORE_READ(regs, sp),
        .frame = BPF_CORE_READ(regs, regs[29]),
        .link = BPF_CORE_READ(regs, regs[30]),
        .first_argument = BPF_CORE_READ(regs, orig_x0),
        .syscall = BPF_CORE_READ(regs, syscallno),
    };
    if (BPF_CORE_READ((struct task_struct *)task, thread_info.flags) & TIF_32BIT_MASK)
        user->syscall = FOREIGN_SYSCALL;
}

/* Frames are chained here. The top bits of a return address may hold its signature. */
__noinline int find_caller(const struct user_context *user, struct caller *caller)
{
    if (!user || !caller)
        return 0;

    __u64 frame = user->frame, slot = 0, word = user->link;
    for (int i = 0; i < MAX_FRAMES; i++) {
        int kind = library_kind_at(word << SIGNATURE_BITS >> SIGNATURE_BITS);

        if (kind != LIBRARY_SYSTEM && kind != NOT_CODE) {
            *caller = (struct caller){.slot = slot, .return_address = word, .kind = kind};
            return 0;
        }
        slot = frame + sizeof frame;
        word = read_user_word(slot);
        frame = read_user_word(frame);
    }
    *caller = (struct caller){.kind = LIBRARY_SYSTEM};
    return 0;
}

#else
#error "the time layer knows only x86-64 and arm64"
#endif

/* `task` is the running one. */
static __always_inline void read_user_context(struct task_struct *task, struct user_context *user)
{
    read_context_of((__u64)task, bpf_task_pt_regs(task), user);
}
