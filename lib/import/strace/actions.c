/* The table of system calls that do more than count. */
#include "lib/import/strace/actions.h"

#define MOVES(call_flags) ON_DESCRIPTOR, .flags = (call_flags), .moves_bytes = true
#define MAKES(kind) .operand = (kind), .makes_descriptor = true
#define ON(kind) .operand = (kind)

const struct call_spec strace_calls[] = {
    {"read readv", act_read, MOVES(IS_READ)},
    {"pread pread64 preadv", act_read, MOVES(IS_READ | HAS_OFFSET)},
    {"preadv2", act_read, MOVES(IS_READ | HAS_OFFSET | HAS_FLAGS_LAST)},
    {"recv recvfrom", act_read, MOVES(IS_READ | IS_SOCKET_CALL)},
    {"recvmsg", act_read, MOVES(IS_READ | IS_SOCKET_CALL | HAS_FLAGS_LAST)},
    {"recvmmsg recvmmsg_time64", act_read_messages, MOVES(IS_SOCKET_CALL)},
    {"write writev", act_write, MOVES(IS_WRITE)},
    {"pwrite pwrite64 pwritev", act_write, MOVES(IS_WRITE | HAS_OFFSET)},
    {"pwritev2", act_write, MOVES(IS_WRITE | HAS_OFFSET | HAS_FLAGS_LAST)},
    {"send sendto sendmsg", act_write, MOVES(IS_WRITE | IS_SOCKET_CALL)},
    {"sendmmsg", act_write_messages, MOVES(IS_SOCKET_CALL)},
    {"sendfile sendfile64", act_sendfile, MOVES(0)},
    {"copy_file_range splice", act_copy, MOVES(0)},

    {"open creat", act_open, MAKES(ON_PATH), .flags = IS_LOOKUP},
    {"openat openat2", act_open, MAKES(ON_PATH_AT), .flags = IS_LOOKUP},
    {"stat lstat stat64 lstat64 oldstat oldlstat access", act_stat, ON(ON_PATH), IS_LOOKUP},
    {"newfstatat fstatat fstatat64 statx faccessat faccessat2", act_stat, ON(ON_PATH_AT),
     IS_LOOKUP},
    {"fstat fstat64 oldfstat", act_stat, ON(ON_DESCRIPTOR)},
    {"lseek _llseek llseek", act_seek, ON(ON_DESCRIPTOR)},
    {"fsync fdatasync syncfs sync_file_range sync_file_range2", act_sync, ON(ON_DESCRIPTOR)},
    {"ftruncate ftruncate64 fallocate getdents getdents64 fchmod fchown fchown32 fstatfs "
     "fstatfs64 fgetxattr fsetxattr flistxattr",
     act_metadata, ON(ON_DESCRIPTOR)},
    {"flock", act_metadata, ON(ON_DESCRIPTOR), MAY_WAIT_FOR_LOCK},
    {"mknod", act_make_node, ON(ON_PATH)},
    {"mknodat", act_make_node, ON(ON_PATH_AT)},
    {"unlink", act_unlink, ON(ON_PATH)},
    {"unlinkat", act_unlink, ON(ON_PATH_AT)},
    {"rename", act_rename, ON(ON_PATH)},
    {"renameat renameat2", act_rename, ON(ON_PATH_AT)},
    {"mkdir rmdir link readlink chmod chown chown32 lchown truncate truncate64 utime "
     "utimes statfs statfs64 getxattr lgetxattr setxattr listxattr llistxattr",
     act_metadata, ON(ON_PATH)},
    {"mkdirat linkat readlinkat fchmodat fchownat utimensat", act_metadata, ON(ON_PATH_AT)},
    {"mmap mmap2 old_mmap", act_map, ON(ON_NOTHING)},
    {"io_uring_setup", act_io_uring, MAKES(ON_NOTHING)},
    {"io_uring_enter", act_io_uring, ON(ON_NOTHING)},
    {"io_submit", act_aio, ON(ON_NOTHING)},

    {"close", act_close, ON(ON_DESCRIPTOR)},
    {"close_range", act_close_range, ON(ON_NOTHING)},
    {"dup dup2 dup3", act_dup, MAKES(ON_DESCRIPTOR)},
    {"fcntl fcntl64", act_fcntl, ON(ON_DESCRIPTOR), MAY_WAIT_FOR_LOCK},
    {"ioctl", act_ioctl, ON(ON_DESCRIPTOR)},
    {"eventfd eventfd2 epoll_create epoll_create1 timerfd_create signalfd signalfd4 inotify_init "
     "inotify_init1 fanotify_init memfd_create pidfd_open perf_event_open userfaultfd mq_open",
     act_new_descriptor, MAKES(ON_NOTHING)},
    {"pipe pipe2 socketpair", act_new_pair, MAKES(ON_NOTHING)},

    {"socket", act_socket, MAKES(ON_NOTHING)},
    {"bind getsockname", act_bind, ON(ON_DESCRIPTOR)},
    {"connect", act_connect, ON(ON_DESCRIPTOR)},
    {"accept accept4", act_accept, MAKES(ON_DESCRIPTOR)},
    {"getsockopt", act_getsockopt, ON(ON_DESCRIPTOR)},

    {"clone clone2 clone3 fork vfork", act_clone, ON(ON_NOTHING), IS_CLONE},
    {"execve", act_exec, ON(ON_PATH)},
    {"execveat", act_exec, ON(ON_PATH_AT)},
    {"chdir", act_chdir, ON(ON_PATH)},
    {"fchdir", act_chdir, ON(ON_DESCRIPTOR)},
    {"getpid set_tid_address", act_learn_pid, ON(ON_NOTHING)},
    {"exit _exit exit_group", act_exit, ON(ON_NOTHING)},
    {0},
};
