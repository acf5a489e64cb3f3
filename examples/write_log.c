/* A source of your own: turns a program's log of its writes into a profile, merged with any others.
 *
 *     cc write_log.c $(pkg-config --cflags --libs dcprof) -o write_log
 *     printf '4096 18000 /scratch/a.dat\n' | ./write_log [PROFILE]... > profile.json
 *     dcprof report profile.json
 *
 * Each line gives bytes, nanoseconds and a path. */
#include <dcprof.h>
#include <stdlib.h>
#include <string.h>

static void check(int status)
{
    if (status < 0) {
        fprintf(stderr, "write_log: %s\n", dcprof_error());
        exit(EXIT_FAILURE);
    }
}

static void add_write(dcprof_profile *profile, const char *path, int64_t bytes, int64_t ns)
{
    dcprof_record file;

    check(dcprof_new_row(profile, "files", &file));
    check(dcprof_set_text(file, "path", path));
    check(dcprof_set_int(file, "writes", 1));
    check(dcprof_set_int(file, "write_bytes", bytes));
    check(dcprof_observe(file, "write_sizes", bytes));
    check(dcprof_observe(file, "write_latency_ns", ns));
    dcprof_add_row(profile, file);
}

static dcprof_profile *read_log(FILE *log)
{
    dcprof_profile *profile = dcprof_create();
    dcprof_record summary = dcprof_summary(profile);
    int64_t total = 0, skipped = 0;

    for (char line[8192]; fgets(line, sizeof line, log);) {
        char *rest;
        int64_t bytes = strtoll(line, &rest, 10);
        int64_t ns = strtoll(rest, &rest, 10);

        rest[strcspn(rest, "\r\n")] = '\0';
        if (rest == line || *rest != ' ') {
            skipped++;
            continue;
        }
        add_write(profile, rest + 1, bytes, ns);
        total += bytes;
    }
    check(dcprof_set_text(summary, "state", "complete"));
    check(dcprof_set_text(summary, "quality.layers", "io"));
    check(dcprof_set_int(summary, "quality.skipped_lines", skipped));
    check(dcprof_set_int(summary, "totals.file_write_bytes", total));
    return profile;
}

int main(int argc, char **argv)
{
    dcprof_profile *profile = read_log(stdin);
    dcprof_record heaviest;
    const char *path;
    double rate;

    for (int i = 1; i < argc; i++) {
        dcprof_profile *other = dcprof_read_file(argv[i]);

        check(other ? 0 : -1);
        dcprof_merge(profile, other);
    }
    dcprof_finish(profile);
    if (dcprof_first_row(profile, "files", &heaviest) > 0 &&
        dcprof_get_text(heaviest, "path", &path) > 0 &&
        dcprof_get_real(heaviest, "write_bytes_per_s", &rate) > 0)
        fprintf(stderr, "heaviest: %s, written at %.0f B/s\n", path, rate);
    check(dcprof_write_json(profile, stdout));
    dcprof_destroy(profile);
    return EXIT_SUCCESS;
}
