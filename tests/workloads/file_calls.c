/* Uses files in the working directory in every way that the io layer knows, the same each time.
 * Each part has files of its own. */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

static char block[2 << 20];

#define MUST(call)               \
    ({                           \
        long result_ = (call);   \
        if (result_ < 0)         \
            err(1, "%s", #call); \
        result_;                 \
    })

static int create(const char *name)
{
    return MUST(open(name, O_RDWR | O_CREAT | O_TRUNC, 0644));
}

/* Each bin's upper end, and one more. */
static void sizes(void)
{
    static const size_t ends[] = {100, 1 << 10, 10 << 10, 100 << 10, 1 << 20};
    int fd = create("sizes");

    for (size_t i = 0; i < 2 * sizeof ends / sizeof *ends; i++)
        MUST(write(fd, block, ends[i / 2] + i % 2));
    MUST(fsync(fd));
    MUST(fdatasync(fd));
    close(fd);
}

static void patterns(void)
{
    int fd = create("backward");

    for (int i = 9; i >= 0; i--) {
        MUST(lseek(fd, i * 4096, SEEK_SET));
        MUST(write(fd, block, 4096));
    }
    close(fd);

    fd = create("strided");
    for (int i = 0; i < 10; i++)
        MUST(pwrite(fd, block, 100, i * 1000));
    close(fd);

    fd = create("reread");
    MUST(write(fd, block, 8000));
    for (int i = 0; i < 16; i++)
        MUST(pread(fd, block, 1000, i % 8 * 1000));
    close(fd);
    fd = MUST(open("reread", O_RDONLY));
    while (MUST(read(fd, block, 1000)))
        ;
    close(fd);
}

static void vectors(void)
{
    struct iovec pieces[] = {{block, 10}, {block, 90}};
    int fd = create("vector");

    MUST(writev(fd, pieces, 2));
    MUST(pwritev2(fd, pieces, 2, -1, 0));
    MUST(pwritev(fd, pieces, 2, 200));
    MUST(preadv(fd, pieces, 2, 0));
    MUST(preadv2(fd, pieces, 2, 100, 0));
    MUST(readv(fd, pieces, 2));
    close(fd);
}

static void copies(void)
{
    int source = create("source"), target = create("target"), ends[2];
    off_t offset = 0;

    MUST(write(source, block, 9000));
    MUST(sendfile(target, source, &offset, 3000));
    MUST(copy_file_range(source, &offset, target, NULL, 4000, 0));
    MUST(pipe(ends));
    MUST(splice(source, &offset, ends[1], NULL, 2000, 0));
    MUST(splice(ends[0], NULL, target, NULL, 2000, 0));
    close(source);
    close(target);
}

static void *write_in_thread(void *fd)
{
    MUST(write(*(int *)fd, block, 1000));
    return NULL;
}

static void descriptors(void)
{
    int fd = create("inherited"), other = create("replacement"), copy = MUST(dup(fd));
    pthread_t thread;

    MUST(write(copy, block, 1));
    if (MUST(fork()) == 0)
        _exit(write(fd, block, 10) != 10);
    wait(NULL);
    MUST(dup2(other, copy));
    MUST(write(copy, block, 100));
    pthread_create(&thread, NULL, write_in_thread, &fd);
    pthread_join(thread, NULL);
    close(fd);
}

static void names(void)
{
    struct stat status;
    int fd = create("draft");

    MUST(write(fd, block, 11));
    MUST(rename("draft", "final"));
    MUST(write(fd, block, 11));
    close(fd);

    /* The next file is likely to get this one's descriptor, inode and memory. */
    fd = create("scratch");
    MUST(unlink("scratch"));
    MUST(write(fd, block, 33));
    MUST(syscall(SYS_close_range, fd, fd, 0));

    MUST(mkdir("folder", 0755));
    int folder = MUST(open("folder", O_DIRECTORY));
    fd = MUST(openat(folder, "inner", O_RDWR | O_CREAT, 0644));
    MUST(write(fd, block, 4096));
    MUST(fstatat(folder, "inner", &status, 0));
    MUST(fstat(fd, &status));
    MUST((long)mmap(NULL, 4096, PROT_READ, MAP_SHARED, fd, 0));
    for (int i = 0; i < 3; i++)
        (void)!openat(folder, "absent", O_RDONLY);
    (void)!stat("folder/inner/below", &status);
    (void)!access("./absent", F_OK);
}

static void not_files(void)
{
    int ends[2];

    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    MUST(write(ends[0], block, 777));
    MUST(write(MUST(open("/dev/null", O_WRONLY)), block, 777));
    MUST(write(MUST(memfd_create("memory", 0)), block, 777));
}

static void stdio(void)
{
    FILE *file = fopen("stdio", "w+");

    for (int line = 0; line < 10000; line++)
        fprintf(file, "%9d\n", line);
    rewind(file);
    while (fgets(block, 100, file))
        ;
    fclose(file);
}

int main(void)
{
    sizes();
    patterns();
    vectors();
    copies();
    descriptors();
    names();
    not_files();
    stdio();
    return 0;
}
