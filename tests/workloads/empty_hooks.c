/* empty_hooks [--timed] COMMAND...: runs it with a BPF program that does nothing on each of the two
 * syscall tracepoints, which is the least that any tracer of system calls can cost. With --timed
 * each reads the clock, which is the least for one that times them. */
#include <err.h>
#include <fcntl.h>
#include <linux/bpf.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static void hook(const char *tracepoint, bool timed)
{
    const struct bpf_insn program[] = {{.code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_ktime_get_ns},
                                       {.code = BPF_ALU64 | BPF_MOV},
                                       {.code = BPF_JMP | BPF_EXIT}};
    static union bpf_attr load, attach;

    load.prog_type = BPF_PROG_TYPE_RAW_TRACEPOINT;
    load.insn_cnt = timed ? 3 : 2;
    load.insns = (uintptr_t)(timed ? program : program + 1);
    load.license = (uintptr_t) "GPL";
    attach.raw_tracepoint.name = (uintptr_t)tracepoint;
    attach.raw_tracepoint.prog_fd = syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof load);

    int link = (int)syscall(SYS_bpf, BPF_RAW_TRACEPOINT_OPEN, &attach, sizeof attach);
    if (link < 0 || fcntl(link, F_SETFD, 0))
        err(1, "cannot attach to %s", tracepoint);
}

int main(int argc, char **argv)
{
    bool timed = argc > 1 && strcmp(argv[1], "--timed") == 0;
    char **command = argv + 1 + timed;

    if (!*command)
        errx(2, "usage: empty_hooks [--timed] COMMAND...");
    hook("sys_enter", timed);
    hook("sys_exit", timed);
    execvp(*command, command);
    err(1, "%s", *command);
}
