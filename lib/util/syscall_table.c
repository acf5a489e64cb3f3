#include "lib/util/syscall_table.h"

#include <string.h>

#include "lib/util/alloc.h"
#include "lib/util/text.h"

#define CALL(name, number) [number] = name,
static const char *const native_names[] = {
#include "syscalls_native.inc"
};
static const char *const compat_names[ARRAY_SIZE(native_names) + 64] = {
#include "syscalls_32.inc"
};

static const struct {
    const char *family;
    const char *calls;
} families[] = {
    {"read", "read pread64 readv preadv preadv2 readahead"},
    {"write", "write pwrite64 writev pwritev pwritev2 sendfile sendfile64 copy_file_range splice "
              "tee vmsplice"},
    {"open", "open openat openat2 creat close close_range open_by_handle_at memfd_create"},
    {"metadata",
     "stat lstat fstat newfstatat statx stat64 lstat64 fstat64 fstatat64 access faccessat "
     "faccessat2 statfs fstatfs statfs64 fstatfs64 getdents getdents64 readlink readlinkat mkdir "
     "mkdirat rmdir mknod mknodat unlink unlinkat rename renameat renameat2 link linkat symlink "
     "symlinkat chmod fchmod fchmodat fchmodat2 chown fchown lchown fchownat chown32 fchown32 "
     "lchown32 truncate ftruncate truncate64 ftruncate64 fallocate fadvise64 fadvise64_64 utime "
     "utimes utimensat futimesat getxattr lgetxattr fgetxattr setxattr lsetxattr fsetxattr "
     "listxattr llistxattr flistxattr removexattr lremovexattr fremovexattr chdir fchdir getcwd "
     "umask name_to_handle_at"},
    {"seek", "lseek _llseek"},
    {"sync", "fsync fdatasync sync syncfs sync_file_range msync"},
    {"async", "io_setup io_destroy io_submit io_cancel io_getevents io_pgetevents io_uring_setup "
              "io_uring_enter io_uring_register"},
    {"descriptor", "dup dup2 dup3 fcntl fcntl64 ioctl pipe pipe2 eventfd eventfd2 inotify_init "
                   "inotify_init1 inotify_add_watch inotify_rm_watch"},
    {"memory", "mmap mmap2 munmap mremap mprotect brk madvise mincore mlock mlock2 munlock "
               "mlockall munlockall mbind get_mempolicy set_mempolicy move_pages migrate_pages "
               "membarrier userfaultfd pkey_alloc pkey_free pkey_mprotect"},
    {"network", "socket socketpair socketcall bind listen accept accept4 connect shutdown "
                "getsockname getpeername getsockopt setsockopt send sendto sendmsg sendmmsg recv "
                "recvfrom recvmsg recvmmsg"},
    {"poll", "poll ppoll select _newselect pselect6 epoll_create epoll_create1 epoll_ctl "
             "epoll_wait epoll_pwait epoll_pwait2"},
    {"sleep", "nanosleep clock_nanosleep clock_nanosleep_time64 pause sched_yield restart_syscall"},
    {"lock", "futex futex_time64 futex_waitv flock semop semtimedop set_robust_list "
             "get_robust_list"},
    {"ipc", "process_vm_readv process_vm_writev shmget shmat shmdt shmctl semget semctl msgget "
            "msgsnd msgrcv msgctl mq_open mq_unlink mq_timedsend mq_timedreceive mq_notify ipc"},
    {"process", "fork vfork clone clone3 execve execveat exit exit_group wait4 waitid waitpid "
                "getpid getppid gettid getuid geteuid getgid getegid getresuid getresgid getgroups "
                "setuid setgid setresuid setresgid setgroups getpgid getpgrp setpgid getsid setsid "
                "prctl arch_prctl set_tid_address rseq getrlimit setrlimit prlimit64 getrusage "
                "getpriority setpriority sched_getaffinity sched_setaffinity sched_getparam "
                "sched_setparam sched_getscheduler sched_setscheduler getcpu unshare setns capget "
                "capset pidfd_open ptrace"},
    {"signal", "kill tkill tgkill pidfd_send_signal rt_sigaction rt_sigprocmask rt_sigreturn "
               "rt_sigpending rt_sigsuspend rt_sigtimedwait rt_sigqueueinfo sigaltstack sigreturn "
               "signalfd signalfd4"},
    {"time", "time times gettimeofday clock_gettime clock_gettime64 clock_getres alarm getitimer "
             "setitimer timer_create timer_delete timer_gettime timer_settime timerfd_create "
             "timerfd_gettime timerfd_settime"},
};

const char *syscall_name(int number, bool compat)
{
    size_t count = compat ? ARRAY_SIZE(compat_names) : ARRAY_SIZE(native_names);

    if (number < 0 || (size_t)number >= count)
        return NULL;
    return compat ? compat_names[number] : native_names[number];
}

const char *syscall_family(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(families); i++) {
        if (text_in_list(name, families[i].calls))
            return families[i].family;
    }
    return "other";
}

const char *errno_name(int error)
{
    /* Tracers see these, though programs should not, and so the C library has no names for them. */
    static const struct {
        int error;
        const char *name;
    } internal[] = {
        {512, "ERESTARTSYS"}, {513, "ERESTARTNOINTR"},        {514, "ERESTARTNOHAND"},
        {515, "ENOIOCTLCMD"}, {516, "ERESTART_RESTARTBLOCK"}, {524, "ENOTSUPP"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(internal); i++) {
        if (internal[i].error == error)
            return internal[i].name;
    }
    return error > 0 ? strerrorname_np(error) : NULL;
}
