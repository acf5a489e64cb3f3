/* timed SECONDS PHASE...: repeats the phases in turn, then prints where its time went.
 * A phase is a name from the table below; `library=PATH` waits inside that library. */
#include <arpa/inet.h>
#include <dlfcn.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "tests/workloads/self_timing.h"

enum {
    CHUNK_BYTES = 1 << 16,
    MAPPED_BYTES = 8 << 20,
    PAGE_BYTES = 4096,
    IDLE_THREADS = 6,
    TEAM_THREADS = 3,
};

static const double phase_s = 0.05;
static char chunk[CHUNK_BYTES];

static void compute(const char *unused __attribute__((unused)))
{
    spin(about(phase_s));
    charge(COMPUTE, SLEEP);
}

static void doze(const char *unused __attribute__((unused)))
{
    usleep((useconds_t)(about(phase_s) * 1e6));
    charge(KERNEL, SLEEP);
}

static void draw_random_bytes(const char *unused __attribute__((unused)))
{
    for (double end = timing.wall + about(phase_s); seconds_on(CLOCK_MONOTONIC) < end;)
        if (syscall(SYS_getrandom, chunk, sizeof chunk, 0) < 0) /* libc may stay in the vDSO */
            err(1, "getrandom");
    charge(KERNEL, SLEEP);
}

static int scratch_file(void)
{
    int fd = open(".", O_TMPFILE | O_RDWR, 0600);

    if (fd < 0)
        err(1, "cannot make a file here");
    return fd;
}

static void write_and_sync(const char *unused __attribute__((unused)))
{
    static int fd;

    fd = fd ? fd : scratch_file();
    for (double end = timing.wall + about(phase_s); seconds_on(CLOCK_MONOTONIC) < end;)
        if (pwrite(fd, chunk, sizeof chunk, 0) < 0 || fsync(fd) < 0)
            err(1, "write");
    charge(FILE_IO, FILE_IO);
}

static void read_cold_mapping(const char *unused __attribute__((unused)))
{
    static int fd;

    if (!fd) {
        fd = scratch_file();
        for (int done = 0; done < MAPPED_BYTES; done += CHUNK_BYTES)
            if (write(fd, chunk, sizeof chunk) < 0)
                err(1, "write");
        fsync(fd);
    }
    posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
    volatile char *pages = mmap(NULL, MAPPED_BYTES, PROT_READ, MAP_SHARED, fd, 0);
    madvise((void *)pages, MAPPED_BYTES, MADV_RANDOM);
    for (int at = 0; at < MAPPED_BYTES && seconds_on(CLOCK_MONOTONIC) < timing.wall + phase_s;
         at += PAGE_BYTES)
        (void)pages[at];
    charge(FILE_IO, FILE_IO);
    munmap((void *)pages, MAPPED_BYTES);
    charge(KERNEL, SLEEP);
}

static int silent_socket(void)
{
    struct sockaddr_in loopback = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, SOCK_DGRAM, 0);

    if (bind(fd, (struct sockaddr *)&loopback, sizeof loopback) < 0)
        err(1, "bind");
    return fd;
}

static void await_packet(const char *unused __attribute__((unused)))
{
    struct timeval patience = {.tv_usec = (suseconds_t)(about(phase_s) * 1e6)};
    int fd = silent_socket();

    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    recv(fd, chunk, 1, 0);
    close(fd);
    charge(NETWORK, NETWORK);
}

static void wait_in_library(const char *path)
{
    void *library = dlopen(path, RTLD_NOW);
    void (*wait_for)(double) = library ? dlsym(library, "accelerator_wait") : NULL;

    if (!wait_for)
        errx(1, "%s", dlerror());
    wait_for(about(phase_s));
    charge(GPU_WAIT, GPU_WAIT);
}

static void *idle(void *unused)
{
    char byte;

    recv(silent_socket(), &byte, 1, 0);
    return unused;
}

/* Threads and a child that wait for packets until the end. */
static void start_idle_helpers(const char *unused __attribute__((unused)))
{
    static int started;
    int until_exit[2];
    pthread_t thread;

    if (started++)
        return;
    if (pipe(until_exit) == 0 && fork() == 0) {
        close(until_exit[1]);
        _exit((int)read(until_exit[0], chunk, 1));
    }
    for (int i = 0; i < IDLE_THREADS; i++)
        pthread_create(&thread, NULL, idle, NULL);
    charge(KERNEL, SLEEP);
}

static void *work(void *seconds)
{
    spin(*(double *)seconds);
    return NULL;
}

/* A parallel region. The main thread's own time is the truth. */
static void compute_as_team(const char *unused __attribute__((unused)))
{
    pthread_t threads[TEAM_THREADS];
    double seconds = about(phase_s), shorter = seconds / 2;

    for (int i = 0; i < TEAM_THREADS; i++)
        pthread_create(&threads[i], NULL, work, &shorter);
    spin(seconds);
    for (int i = 0; i < TEAM_THREADS; i++)
        pthread_join(threads[i], NULL);
    charge(COMPUTE, CPU_WAIT);
}

static const struct {
    const char *name;
    void (*run)(const char *argument);
} phases[] = {
    {"compute", compute},          {"sleep", doze},
    {"kernel", draw_random_bytes}, {"fsync", write_and_sync},
    {"mapped", read_cold_mapping}, {"network", await_packet},
    {"library=", wait_in_library}, {"helpers", start_idle_helpers},
    {"team", compute_as_team},
};

static void run_phase(const char *word)
{
    for (size_t i = 0; i < sizeof phases / sizeof *phases; i++) {
        size_t length = strlen(phases[i].name);

        if (strncmp(word, phases[i].name, length) == 0) {
            phases[i].run(word + length);
            return;
        }
    }
    errx(2, "no phase is called %s", word);
}

int main(int argc, char **argv)
{
    const char *rank = getenv("SLURM_PROCID");

    if (argc < 3)
        errx(2, "usage: timed SECONDS PHASE...");
    timing_start();
    for (double seconds = strtod(argv[1], NULL); timing_total() < seconds;)
        for (int i = 2; i < argc; i++)
            run_phase(argv[i]);
    timing_print(rank ? (int)strtol(rank, NULL, 10) : 0, 0);
    return 0;
}
