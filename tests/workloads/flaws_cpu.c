/* Mistakes with CPUs and processes. See flaws.h. */
#include <sched.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "flaws.h"

static void busy(bool flawed)
{
    (void)flawed;
    compute(0.7);
}

static void pin_to(long nth)
{
    cpu_set_t allowed, one;
    int cpu = 0;

    MUST(sched_getaffinity(0, sizeof allowed, &allowed));
    for (nth %= CPU_COUNT(&allowed); !CPU_ISSET(cpu, &allowed) || nth-- > 0;)
        cpu++;
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    MUST(sched_setaffinity(0, sizeof one, &one));
}

static void shared_cores(bool flawed)
{
    pin_to(flawed ? 0 : RANK);
    compute_on(CLOCK_MONOTONIC, 1.2);
}

/* Flawed, it is the neighbour, and runs until it is cancelled. Prints the CPU time that it got. */
static void on_first_cpu(bool flawed)
{
    pin_to(0);
    compute_on(CLOCK_MONOTONIC, flawed ? 60 : 1);
    printf("%f\n", seconds_on(CLOCK_PROCESS_CPUTIME_ID));
}

static void hold_200_mib(bool flawed)
{
    (void)flawed;
    if (mmap(NULL, 200 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE,
             -1, 0) == MAP_FAILED)
        err(1, "mmap");
    usleep(1200000);
}

static void idle_nodes(bool flawed)
{
    compute(flawed && RANK > 0 ? 0 : 1);
}

static void straggler_node(bool flawed)
{
    compute(flawed && slurm_number("SLURM_NODEID", 0) == 1 ? 0.9 : 0.15);
}

static void stall(bool flawed)
{
    compute(0.5);
    sleep(flawed ? 5 : 0);
    compute(0.5);
}

static void low_cpu_use(bool flawed)
{
    for (int step = 0; step < 10; step++) {
        compute(flawed ? 0.005 : 0.07);
        usleep(flawed ? 150000 : 0);
    }
}

/* A training loop and its loader. The repair preprocesses the data, so a batch is quick to load. */
static void starved_main(bool flawed)
{
    int batches[2];
    char batch = 0;

    MUST(pipe(batches));
    if (MUST(fork()) == 0) {
        for (int i = 0; i < 25; i++) {
            compute(flawed ? 0.06 : 0.002);
            MUST(write(batches[1], &batch, 1));
        }
        _exit(0);
    }
    close(batches[1]);
    while (MUST(read(batches[0], &batch, 1)))
        compute(0.015);
    wait(NULL);
}

int main(int argc, char **argv)
{
    static const struct flaw flaws[] = {
        {"busy", busy},
        {"shared_cores", shared_cores},
        {"on_first_cpu", on_first_cpu},
        {"hold_200_mib", hold_200_mib},
        {"idle_nodes", idle_nodes},
        {"straggler_node", straggler_node},
        {"stall", stall},
        {"low_cpu_use", low_cpu_use},
        {"starved_main", starved_main},
        {0},
    };

    return run_flaw(flaws, argc, argv);
}
