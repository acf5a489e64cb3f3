/* hold_memory MIB HOW: uses that much memory for a moment, in one of these ways.
 *
 *   private  touches it, sleeps briefly and frees it
 *   forked   touches it, then shares it with three children
 *   each     four processes touch that much each, and hold it at the same time
 *   cache    writes a file of that size, and reads it through a mapping
 *   copies   touches it, then three children write to their copies at the same time
 *   memfd    writes it to a memfd, which it never maps
 *   huge     as private, in hugetlb pages
 *   leak     touches that much more each second, until its input ends */
#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    PAGE_BYTES = 4096,
    MIB = 1 << 20,
    CHILDREN = 3,
    PAUSE_US = 20000,
};

static char *map(size_t bytes, int flags, int fd)
{
    char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, flags, fd, 0);

    if (memory == MAP_FAILED)
        err(1, "mmap");
    return memory;
}

static char *touch(size_t bytes)
{
    char *memory = memset(map(bytes, MAP_PRIVATE | MAP_ANONYMOUS, -1), 1, bytes);

    usleep(PAUSE_US);
    return memory;
}

/* Each process starts the next, and holds its memory until that has ended. */
static void chain_children(size_t bytes_each)
{
    for (int i = 0; i < CHILDREN && fork() == 0; i++)
        touch(bytes_each);
    wait(NULL);
}

static void chain_copies(char *memory, size_t bytes)
{
    for (int i = 0; i < CHILDREN && fork() == 0; i++)
        memset(memory, 2, bytes);
    wait(NULL);
}

/* By the clock, so that a busy machine does not bend the line. */
static void leak(size_t bytes_per_s)
{
    struct timespec start, now;

    clock_gettime(CLOCK_MONOTONIC, &start);
    for (size_t held = 0; !poll(&(struct pollfd){.events = POLLIN}, 1, PAUSE_US / 1000);) {
        clock_gettime(CLOCK_MONOTONIC, &now);

        double seconds =
            (double)(now.tv_sec - start.tv_sec) + (double)(now.tv_nsec - start.tv_nsec) / 1e9;
        for (; (double)held < seconds * (double)bytes_per_s; held += MIB)
            memset(map(MIB, MAP_PRIVATE | MAP_ANONYMOUS, -1), 1, MIB);
    }
}

static int fill(int fd, size_t bytes)
{
    static char page[PAGE_BYTES];

    for (size_t done = 0; done < bytes; done += sizeof page)
        if (write(fd, page, sizeof page) < 0)
            err(1, "write");
    return fd;
}

static void fill_cache(size_t bytes)
{
    volatile char *file = map(bytes, MAP_SHARED, fill(open(".", O_TMPFILE | O_RDWR, 0600), bytes));

    for (size_t at = 0; at < bytes; at += PAGE_BYTES)
        (void)file[at];
    usleep(PAUSE_US);
    munmap((void *)file, bytes);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        errx(2, "usage: hold_memory MIB private|forked|each|cache|copies|memfd|huge|leak");

    size_t bytes = strtoul(argv[1], NULL, 10) << 20;
    const char *how = argv[2];
    if (strcmp(how, "cache") == 0) {
        fill_cache(bytes);
    } else if (strcmp(how, "memfd") == 0) {
        close(fill(memfd_create("held", 0), bytes));
    } else if (strcmp(how, "huge") == 0) {
        munmap(memset(map(bytes, MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB, -1), 1, bytes), bytes);
    } else if (strcmp(how, "leak") == 0) {
        leak(bytes);
    } else {
        char *memory = touch(bytes);

        if (strcmp(how, "copies") == 0)
            chain_copies(memory, bytes);
        else if (strcmp(how, "private") != 0)
            chain_children(strcmp(how, "each") == 0 ? bytes : PAGE_BYTES);
        munmap(memory, bytes);
    }
    return 0;
}
