/* mpi_storm getppid|write|pingpong SECONDS: makes one kind of system call without pause, in laps of
 * equal work. For each lap it prints the seconds taken, and whether a BPF program was on the
 * syscall tracepoint then, which only root can see. `pingpong` needs two ranks. */
#include <err.h>
#include <fcntl.h>
#include <linux/bpf.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/util/clock.h"

enum {
    CALLS_A_LAP = 10000,
    EXCHANGES_A_LAP = 250,
    MAX_LAPS = 1 << 20,
};

static struct lap {
    int64_t ns;
    bool is_hooked;
} laps[MAX_LAPS];
static int file, rank;

static bool is_link_to_sys_enter(uint32_t id)
{
    char name[32] = "";
    struct bpf_link_info info = {.raw_tracepoint = {(uintptr_t)name, sizeof name}};
    union bpf_attr by_id = {.link_id = id};
    int link = (int)syscall(SYS_bpf, BPF_LINK_GET_FD_BY_ID, &by_id, sizeof by_id);
    union bpf_attr query = {.info = {link, sizeof info, (uintptr_t)&info}};

    if (link < 0)
        return false;
    syscall(SYS_bpf, BPF_OBJ_GET_INFO_BY_FD, &query, sizeof query);
    close(link);
    return info.type == BPF_LINK_TYPE_RAW_TRACEPOINT && strcmp(name, "sys_enter") == 0;
}

static bool is_hooked(void)
{
    union bpf_attr walk = {0};

    while (syscall(SYS_bpf, BPF_LINK_GET_NEXT_ID, &walk, sizeof walk) == 0) {
        if (is_link_to_sys_enter(walk.next_id))
            return true;
        walk.start_id = walk.next_id;
    }
    return false;
}

/* Each kind runs one lap, and returns whether it was the last. */
static bool ask_for_parent(bool is_late)
{
    for (int i = 0; i < CALLS_A_LAP; i++)
        syscall(SYS_getppid);
    return is_late;
}

static bool write_bytes(bool is_late)
{
    lseek(file, 0, SEEK_SET);
    for (int i = 0; i < CALLS_A_LAP; i++)
        if (write(file, "x", 1) != 1)
            err(1, "storm.dat");
    return is_late;
}

static bool exchange(bool is_late)
{
    for (int i = 0; i < 2 * EXCHANGES_A_LAP; i++) {
        if (i % 2 == rank)
            MPI_Send(&is_late, 1, MPI_C_BOOL, !rank, 0, MPI_COMM_WORLD);
        else
            MPI_Recv(&is_late, 1, MPI_C_BOOL, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    return is_late;
}

static void run_laps(bool (*lap)(bool), double seconds)
{
    int64_t end_ns = clock_read_ns(CLOCK_MONOTONIC) + (int64_t)(seconds * NS_PER_S);
    bool was_hooked = is_hooked(), is_over = false;
    int count = 0;

    while (!is_over) {
        int64_t start_ns = clock_read_ns(CLOCK_MONOTONIC);

        is_over = lap(start_ns > end_ns || count == MAX_LAPS - 1);
        laps[count].ns = clock_read_ns(CLOCK_MONOTONIC) - start_ns;

        bool now_hooked = is_hooked();
        laps[count++].is_hooked = was_hooked || now_hooked;
        was_hooked = now_hooked;
    }
    for (int i = 0; rank == 0 && i < count; i++)
        printf("%.9f %d\n", (double)laps[i].ns / NS_PER_S, laps[i].is_hooked);
}

int main(int argc, char **argv)
{
    const char *kind = argc == 3 ? argv[1] : "";
    double seconds = argc == 3 ? strtod(argv[2], NULL) : 0;

    if (strcmp(kind, "getppid") == 0) {
        run_laps(ask_for_parent, seconds);
    } else if (strcmp(kind, "write") == 0) {
        file = open("storm.dat", O_WRONLY | O_CREAT, 0600);
        run_laps(write_bytes, seconds);
    } else if (strcmp(kind, "pingpong") == 0) {
        MPI_Init(&argc, &argv);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        run_laps(exchange, seconds);
        MPI_Finalize();
    } else {
        errx(2, "usage: mpi_storm getppid|write|pingpong SECONDS");
    }
    return 0;
}
