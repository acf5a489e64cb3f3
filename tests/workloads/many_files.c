/* many_files COUNT DIRECTORIES: writes and deletes COUNT files of 100 bytes, spread over the
 * directories d0, d1 and so on. Then it writes heavy1 to heavy3, of that many times 8 MiB. */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static void write_file(const char *path, size_t size, long count)
{
    static char block[1 << 20];
    int fd = open(path, O_WRONLY | O_CREAT, 0644);

    while (count-- > 0) {
        if (write(fd, block, size) != (ssize_t)size)
            err(1, "%s", path);
    }
    close(fd);
}

int main(int argc, char **argv)
{
    char path[64];

    if (argc != 3)
        errx(2, "usage: many_files COUNT DIRECTORIES");

    long count = strtol(argv[1], NULL, 10), directories = strtol(argv[2], NULL, 10);
    for (long i = 0; i < count; i++) {
        if (i < directories) {
            snprintf(path, sizeof path, "d%ld", i);
            mkdir(path, 0755);
        }
        snprintf(path, sizeof path, "d%ld/%ld", i % directories, i);
        write_file(path, 100, 1);
        unlink(path);
    }
    for (long i = 1; i <= 3; i++) {
        snprintf(path, sizeof path, "heavy%ld", i);
        write_file(path, 1 << 20, 8 * i);
    }
    return 0;
}
