#include "daemon/collector/time/call_objects.h"

#include <sys/syscall.h>

#define ON_DESCRIPTOR(name) [SYS_##name] = CALL_ON_DESCRIPTOR
#define ON_FILE(name) [SYS_##name] = CALL_ON_FILE

// clang-format off
const __u8 call_objects[MAX_CLASSIFIED_SYSCALL + 1] = {
    ON_DESCRIPTOR(read), ON_DESCRIPTOR(write), ON_DESCRIPTOR(readv), ON_DESCRIPTOR(writev),
    ON_DESCRIPTOR(pread64), ON_DESCRIPTOR(pwrite64), ON_DESCRIPTOR(preadv), ON_DESCRIPTOR(pwritev),
    ON_DESCRIPTOR(preadv2), ON_DESCRIPTOR(pwritev2), ON_DESCRIPTOR(sendfile), ON_DESCRIPTOR(splice),
    ON_DESCRIPTOR(lseek), ON_DESCRIPTOR(fstat), ON_DESCRIPTOR(fcntl), ON_DESCRIPTOR(ioctl),
    ON_DESCRIPTOR(sendto), ON_DESCRIPTOR(recvfrom), ON_DESCRIPTOR(sendmsg), ON_DESCRIPTOR(recvmsg),
    ON_DESCRIPTOR(sendmmsg), ON_DESCRIPTOR(recvmmsg), ON_DESCRIPTOR(connect), ON_DESCRIPTOR(accept),
    ON_DESCRIPTOR(accept4), ON_DESCRIPTOR(shutdown),

    ON_FILE(openat), ON_FILE(openat2), ON_FILE(newfstatat), ON_FILE(statx), ON_FILE(statfs),
    ON_FILE(fstatfs), ON_FILE(faccessat), ON_FILE(faccessat2), ON_FILE(readlinkat),
    ON_FILE(getdents64), ON_FILE(mkdirat), ON_FILE(unlinkat), ON_FILE(renameat2), ON_FILE(linkat),
    ON_FILE(symlinkat), ON_FILE(fchmod), ON_FILE(fchmodat), ON_FILE(fchown), ON_FILE(fchownat),
    ON_FILE(utimensat), ON_FILE(truncate), ON_FILE(ftruncate), ON_FILE(fallocate), ON_FILE(fsync),
    ON_FILE(fdatasync), ON_FILE(sync), ON_FILE(syncfs), ON_FILE(sync_file_range), ON_FILE(msync),
    ON_FILE(flock), ON_FILE(copy_file_range), ON_FILE(readahead), ON_FILE(fadvise64),
    ON_FILE(getxattr), ON_FILE(lgetxattr), ON_FILE(fgetxattr), ON_FILE(setxattr),
    ON_FILE(lsetxattr), ON_FILE(fsetxattr), ON_FILE(io_submit), ON_FILE(io_getevents),

    [SYS_ppoll] = CALL_ON_POLL_LIST,
    [SYS_pselect6] = CALL_ON_SELECT_SET,
    [SYS_nanosleep] = CALL_ON_TIMER,
    [SYS_clock_nanosleep] = CALL_ON_TIMER,
    [SYS_wait4] = CALL_ON_CHILD,
    [SYS_waitid] = CALL_ON_CHILD,

/* Older calls, which newer processors lack. */
#ifdef SYS_open
    ON_FILE(open), ON_FILE(creat), ON_FILE(stat), ON_FILE(lstat), ON_FILE(access),
    ON_FILE(readlink), ON_FILE(getdents), ON_FILE(mkdir), ON_FILE(rmdir), ON_FILE(unlink),
    ON_FILE(rename), ON_FILE(renameat), ON_FILE(link), ON_FILE(symlink), ON_FILE(chmod),
    ON_FILE(chown), ON_FILE(lchown),
    [SYS_poll] = CALL_ON_POLL_LIST,
    [SYS_select] = CALL_ON_SELECT_SET,
#endif
};
// clang-format on
