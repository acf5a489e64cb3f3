/* hold_memory MIB HOW: uses that much memory for a moment, in one of these ways.
 *
 *   private  touches it, sleeps briefly and frees it
 *   forked   touches it, then shares it with three children
 *   each     four processes touch that much each, and hold it at the same time
 *   cache    writes a file of that size, and reads it through a mapping */
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PAGE_BYTES = 4096,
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

static void fill_cache(size_t bytes)
{
    static char page[PAGE_BYTES];
    int fd = open(".", O_TMPFILE | O_RDWR, 0600);

    for (size_t done = 0; done < bytes; done += sizeof page)
        if (write(fd, page, sizeof page) < 0)
            err(1, "write");

    volatile char *file = map(bytes, MAP_SHARED, fd);
    for (size_t at = 0; at < bytes; at += PAGE_BYTES)
        (void)file[at];
    usleep(PAUSE_US);
    munmap((void *)file, bytes);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        errx(2, "usage: hold_memory MIB private|forked|each|cache");

    size_t bytes = strtoul(argv[1], NULL, 10) << 20;
    if (strcmp(argv[2], "cache") == 0) {
        fill_cache(bytes);
        return 0;
    }

    char *memory = touch(bytes);
    if (strcmp(argv[2], "private") != 0)
        chain_children(strcmp(argv[2], "each") == 0 ? bytes : PAGE_BYTES);
    munmap(memory, bytes);
    return 0;
}
