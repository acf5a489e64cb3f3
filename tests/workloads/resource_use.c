/* resource_use MEBIBYTES: a thread and a child compute, and each copies that much from /dev/zero to
 * /dev/null; the child also holds that much memory. Prints what getrusage then says, as JSON. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/resource.h>
#include <time.h>

#include "tests/workloads/tcp_sockets.h"

enum {
    MEBIBYTE = 1 << 20,
    COMPUTE_NS = 200000000,
};

static long mebibytes;

static void work(char *memory, long stride)
{
    int zero = MUST(open("/dev/zero", O_RDONLY)), null = MUST(open("/dev/null", O_WRONLY));
    struct timespec used = {0};

    for (long i = 0; i < mebibytes; i++)
        if (read(zero, memory + i * stride, MEBIBYTE) != MEBIBYTE ||
            write(null, memory + i * stride, MEBIBYTE) != MEBIBYTE)
            err(1, "cannot copy");
    while (used.tv_sec == 0 && used.tv_nsec < COMPUTE_NS) {
        for (volatile int i = 0; i < 1000000; i++)
            continue;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    }
}

static void *work_in_thread(void *memory)
{
    work(memory, 0);
    return NULL;
}

static double seconds(struct timeval a, struct timeval b)
{
    return a.tv_sec + b.tv_sec + (a.tv_usec + b.tv_usec) / 1e6;
}

int main(int argc, char **argv)
{
    struct rusage self, children;
    pthread_t thread;

    if (argc != 2)
        errx(2, "usage: resource_use MEBIBYTES");
    mebibytes = number(argv[1]);
    if (MUST(fork()) == 0) {
        work(malloc(mebibytes * MEBIBYTE), MEBIBYTE);
        return 0;
    }
    pthread_create(&thread, NULL, work_in_thread, malloc(MEBIBYTE));
    pthread_join(thread, NULL);
    wait_for_children();

    getrusage(RUSAGE_SELF, &self);
    getrusage(RUSAGE_CHILDREN, &children);
    printf("{\"pid\": %d, \"user_s\": %f, \"system_s\": %f, \"max_rss_bytes\": %ld}\n", getpid(),
           seconds(self.ru_utime, children.ru_utime), seconds(self.ru_stime, children.ru_stime),
           children.ru_maxrss * 1024);
    return 0;
}
