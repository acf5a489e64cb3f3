/* Mistakes with files, made in the working directory. See flaws.h. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "flaws.h"

enum {
    MIB = 1 << 20,
    RECORD = 96,
    RECORDS = 40000,
};

static char block[RECORD * RECORDS];

static int open_data(void)
{
    return MUST(open("data", O_RDWR | O_CREAT, 0644));
}

/* A file of holes reads like any other, and takes no time to make. */
static int open_input(long bytes)
{
    int fd = open_data();

    MUST(ftruncate(fd, bytes));
    return fd;
}

static void read_mib(int fd, long first, long count)
{
    for (long i = first; i < first + count; i++)
        MUST(pread(fd, block, MIB, i * MIB));
}

static void write_pieces(int fd, long offset, long count, long bytes)
{
    for (long i = 0; i < count; i++)
        MUST(pwrite(fd, block, bytes, offset + i * bytes));
}

static void small_io(bool flawed)
{
    write_pieces(open_data(), 0, flawed ? RECORDS : 1, flawed ? RECORD : sizeof block);
}

static void read_records(bool one_by_one, long stride)
{
    int fd = open_input(sizeof block);

    if (!one_by_one)
        MUST(read(fd, block, sizeof block));
    for (long i = 0; one_by_one && i < RECORDS; i++) {
        MUST(lseek(fd, i * stride % RECORDS * RECORD, SEEK_SET));
        MUST(read(fd, block, RECORD));
    }
}

static void random_io(bool flawed)
{
    read_records(flawed, 17389); /* a prime, so each record is read once */
}

static void backward_io(bool flawed)
{
    read_records(flawed, RECORDS - 1);
}

static void rereading(bool flawed)
{
    int fd = open_input(16 * MIB);

    for (int pass = 0; pass < (flawed ? 50 : 1); pass++)
        read_mib(fd, 0, 16);
}

/* However fast the storage syncs, this takes a while. */
static void fsync_storm(bool flawed)
{
    double end = seconds_on(CLOCK_MONOTONIC) + 0.2;
    int fd = open_data();

    for (int i = 0; i < 150 || (flawed && seconds_on(CLOCK_MONOTONIC) < end); i++) {
        MUST(write(fd, block, RECORD));
        if (flawed)
            MUST(fsync(fd));
    }
    MUST(fsync(fd));
}

static void open_close_storm(bool flawed)
{
    for (int i = 0; i < (flawed ? RECORDS : 1); i++)
        MUST(close(open_data()));
}

static void metadata_time(bool flawed)
{
    struct stat status;

    open_data();
    for (int i = 0; i < (flawed ? 2 * RECORDS : 1); i++)
        MUST(stat("data", &status));
}

static void failed_lookups(bool flawed)
{
    char path[64];

    open_data();
    for (int i = 0; flawed && i < 2 * RECORDS; i++) {
        snprintf(path, sizeof path, "modules/%d/data", i % 40);
        if (open(path, O_RDONLY) >= 0)
            errx(1, "%s exists", path);
    }
}

static void file_flood(bool flawed)
{
    char path[64];

    for (int step = 0; step < (flawed ? 1500 : 1); step++) {
        snprintf(path, sizeof path, "step%d.rank%ld", step, RANK);

        int fd = MUST(open(path, O_WRONLY | O_CREAT, 0644));
        MUST(write(fd, block, flawed ? RECORD : 1500 * RECORD));
        MUST(close(fd));
    }
}

static void same_file_read(bool flawed)
{
    read_mib(open_input(128 * MIB), flawed ? 0 : RANK * 128 / RANKS, flawed ? 128 : 128 / RANKS);
}

static void misaligned_io(bool flawed)
{
    long piece = 128 << 10;

    write_pieces(open_data(), RANK * 600 * piece + (flawed ? RECORD : 0), 600, piece);
}

static void one_rank_io(bool flawed)
{
    if (!flawed || RANK == 0)
        write_pieces(open_data(), RANK * 128 / RANKS * MIB, flawed ? 128 : 128 / RANKS, MIB);
}

static void io_imbalance(bool flawed)
{
    int fd = open_input(256 * MIB);

    if (flawed)
        read_mib(fd, RANK ? 256 - RANK : 0, RANK ? 1 : 257 - RANKS);
    else
        read_mib(fd, RANK * 256 / RANKS, 256 / RANKS);
}

/* Rank 0 takes far longer over the same amount. The repair is a file for each rank. */
static void io_straggler(bool flawed)
{
    char path[64];
    long piece = RANK == 0 && flawed ? 16 : MIB;

    snprintf(path, sizeof path, flawed ? "data" : "data%ld", RANK);
    write_pieces(MUST(open(path, O_WRONLY | O_CREAT, 0644)), RANK * 2 * MIB, 2 * MIB / piece,
                 piece);
}

/* Rewrites a checkpoint without pause, or once. */
static void io_share(bool flawed)
{
    int fd = open_data();

    do
        write_pieces(fd, 0, 4, MIB);
    while (flawed && seconds_on(CLOCK_PROCESS_CPUTIME_ID) < 0.8);
    compute(flawed ? 0 : 0.5);
}

int main(int argc, char **argv)
{
    static const struct flaw flaws[] = {
        {"small_io", small_io},           {"random_io", random_io},
        {"backward_io", backward_io},     {"rereading", rereading},
        {"fsync_storm", fsync_storm},     {"open_close_storm", open_close_storm},
        {"metadata_time", metadata_time}, {"failed_lookups", failed_lookups},
        {"file_flood", file_flood},       {"same_file_read", same_file_read},
        {"misaligned_io", misaligned_io}, {"one_rank_io", one_rank_io},
        {"io_imbalance", io_imbalance},   {"io_straggler", io_straggler},
        {"io_share", io_share},           {0},
    };

    return run_flaw(flaws, argc, argv);
}
