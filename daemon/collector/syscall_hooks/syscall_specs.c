#include "daemon/collector/syscall_hooks/syscall_specs.h"

#include <string.h>

#include "lib/util/alloc.h"
#include "lib/util/syscall_table.h"
#include "lib/util/text.h"

struct spec_row {
    const char *calls;
    struct syscall_spec spec;
};

/* Where the 32-bit calls differ. Their stat results are not read. */
static const struct spec_row compat_specs[] = {
    {"pread64", {CALL_READ, OFFSET_HALVES, .sized = 1, .first = {.fd = 1, .offset = 4}}},
    {"pwrite64", {CALL_WRITE, OFFSET_HALVES, .sized = 1, .first = {.fd = 1, .offset = 4}}},
    {"preadv preadv2", {CALL_READ, OFFSET_HALVES, .first = {.fd = 1, .offset = 4}}},
    {"pwritev pwritev2", {CALL_WRITE, OFFSET_HALVES, .first = {.fd = 1, .offset = 4}}},
    {"sendfile", {CALL_COPY, OFFSET_POINTER_32, .first = {.fd = 2, .offset = 3}, .second.fd = 1}},
    {"stat lstat stat64 lstat64", {CALL_STAT, .first.path = 1}},
    {"fstatat64", {CALL_STAT, .first = {.fd = 1, .path = 2}}},
    {"mmap", {.kind = CALL_OTHER}}, /* its arguments are in memory */
};

static const struct spec_row syscall_specs[] = {
    {"read", {CALL_READ, .sized = 1, .first.fd = 1}},
    {"write", {CALL_WRITE, .sized = 1, .first.fd = 1}},
    {"readv", {CALL_READ, .first.fd = 1}},
    {"writev", {CALL_WRITE, .first.fd = 1}},
    {"pread64", {CALL_READ, .sized = 1, .first = {.fd = 1, .offset = 4}}},
    {"pwrite64", {CALL_WRITE, .sized = 1, .first = {.fd = 1, .offset = 4}}},
    {"preadv preadv2", {CALL_READ, .first = {.fd = 1, .offset = 4}}},
    {"pwritev pwritev2", {CALL_WRITE, .first = {.fd = 1, .offset = 4}}},
    {"sendfile sendfile64",
     {CALL_COPY, OFFSET_POINTER, .first = {.fd = 2, .offset = 3}, .second.fd = 1}},
    {"copy_file_range splice",
     {CALL_COPY, OFFSET_POINTER, .first = {.fd = 1, .offset = 2},
      .second = {.fd = 3, .offset = 4}}},
    {"mmap mmap2", {CALL_MAP, .first.fd = 5}},
    {"lseek _llseek", {CALL_SEEK, .first.fd = 1}},
    {"fsync fdatasync syncfs sync_file_range", {CALL_SYNC, .first.fd = 1}},

    {"open creat", {CALL_OPEN, .first.path = 1}},
    {"openat openat2", {CALL_OPEN, .first = {.fd = 1, .path = 2}}},
    {"close", {CALL_CLOSE, .first.fd = 1}},
    {"fstat fstat64", {CALL_STAT, .first.fd = 1}},
    {"stat lstat", {CALL_STAT, STAT_PLAIN, .first.path = 1, .second.path = 2}},
    {"newfstatat", {CALL_STAT, STAT_PLAIN, .first = {.fd = 1, .path = 2}, .second.path = 3}},
    {"statx", {CALL_STAT, STAT_EXTENDED, .first = {.fd = 1, .path = 2}, .second.path = 5}},
    {"access", {CALL_STAT, .first.path = 1}},
    {"faccessat faccessat2", {CALL_STAT, .first = {.fd = 1, .path = 2}}},
    {"unlink", {CALL_UNLINK, .first.path = 1}},
    {"unlinkat", {CALL_UNLINK, .first = {.fd = 1, .path = 2}}},
    {"rename", {CALL_RENAME, .first.path = 1, .second.path = 2}},
    {"renameat renameat2",
     {CALL_RENAME, .first = {.fd = 1, .path = 2}, .second = {.fd = 3, .path = 4}}},
    {"getdents getdents64 ftruncate ftruncate64 fallocate fchmod fchown fchown32 fstatfs fstatfs64 "
     "fgetxattr fsetxattr flistxattr fremovexattr flock fadvise64 fadvise64_64 readahead",
     {CALL_METADATA, .first.fd = 1}},
    {"mkdir rmdir mknod truncate truncate64 chmod chown lchown chown32 lchown32 utime utimes "
     "readlink statfs statfs64 getxattr lgetxattr setxattr lsetxattr listxattr llistxattr",
     {CALL_METADATA, .first.path = 1}},
    {"mkdirat mknodat fchmodat fchmodat2 fchownat utimensat futimesat readlinkat",
     {CALL_METADATA, .first = {.fd = 1, .path = 2}}},
    {"link symlink", {CALL_METADATA, .first.path = 2}},
    {"symlinkat", {CALL_METADATA, .first = {.fd = 2, .path = 3}}},
    {"linkat", {CALL_METADATA, .first = {.fd = 3, .path = 4}}},

    {"recv recvfrom recvmsg", {.kind = CALL_RECEIVE}},
    {"send sendto sendmsg", {.kind = CALL_SEND}},
    {"process_vm_readv", {.kind = CALL_PEER_READ}},
    {"process_vm_writev", {.kind = CALL_PEER_WRITE}},
    {"io_submit io_uring_enter", {.kind = CALL_SUBMIT}},
    {"io_setup", {.kind = CALL_AIO_SETUP}},
    {"fork vfork clone clone3", {.kind = CALL_FORK}},
    {"exit exit_group", {.kind = CALL_EXIT}},
};

static const char *const quick_calls[QUICK_ROWS] = {"read",     "write", "pread64",
                                                    "pwrite64", "readv", "writev"};

static const struct syscall_spec *find(const char *name, const struct spec_row *rows, size_t count)
{
    for (size_t i = 0; name && i < count; i++) {
        if (text_in_list(name, rows[i].calls))
            return &rows[i].spec;
    }
    return NULL;
}

const char *call_name_of(int number)
{
    return syscall_name(number % NATIVE_CALLS, number >= NATIVE_CALLS);
}

struct syscall_spec syscall_spec_of(int number)
{
    const char *name = call_name_of(number);
    const struct syscall_spec *spec =
        number >= NATIVE_CALLS ? find(name, compat_specs, ARRAY_SIZE(compat_specs)) : NULL;

    if (!spec)
        spec = find(name, syscall_specs, ARRAY_SIZE(syscall_specs));

    struct syscall_spec found = spec ? *spec : (struct syscall_spec){.kind = CALL_OTHER};
    for (int i = 0; i < QUICK_ROWS && name && number < NATIVE_CALLS; i++) {
        if (strcmp(name, quick_calls[i]) == 0)
            found.quick = i + 1;
    }
    return found;
}
