/* empty_hooks COMMAND...: runs it with a BPF program that does nothing on each of the two syscall
 * tracepoints, which is the least that any tracer of system calls can cost. */
#include <err.h>
#include <fcntl.h>
#include <linux/bpf.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

static void attach_nothing(const char *tracepoint)
{
    const struct bpf_insn return_0[] = {{.code = BPF_ALU64 | BPF_MOV},
                                        {.code = BPF_JMP | BPF_EXIT}};
    static union bpf_attr load, attach;

    load.prog_type = BPF_PROG_TYPE_RAW_TRACEPOINT;
    load.insn_cnt = 2;
    load.insns = (uintptr_t)return_0;
    load.license = (uintptr_t) "GPL";
    attach.raw_tracepoint.name = (uintptr_t)tracepoint;
    attach.raw_tracepoint.prog_fd = syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof load);

    int link = (int)syscall(SYS_bpf, BPF_RAW_TRACEPOINT_OPEN, &attach, sizeof attach);
    if (link < 0 || fcntl(link, F_SETFD, 0))
        err(1, "cannot attach to %s", tracepoint);
}

int main(int argc, char **argv)
{
    if (argc < 2)
        errx(2, "usage: empty_hooks COMMAND...");
    attach_nothing("sys_enter");
    attach_nothing("sys_exit");
    execvp(argv[1], argv + 1);
    err(1, "%s", argv[1]);
}
