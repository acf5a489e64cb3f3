/* The node layer's readers, on trees built from each file's documented format. */
#include "tests/unit/unit.h"

#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/collector/node/node_meter.h"
#include "lib/util/alloc.h"
#include "lib/util/clock.h"

#define PORT "/sys/class/infiniband/mlx5_0/ports/1"
#define JOB_CGROUP "/sys/fs/cgroup/system.slice/slurmstepd.scope/job_7"
#define V1_STEP "/slurm/uid_1000/job_7/step_batch"

static char *root;
static struct node_meter *meter;
static struct profile *profile;
static int64_t now_us;

static __attribute__((format(printf, 2, 3))) void put(const char *path, const char *format, ...)
{
    char *full = xasprintf("%s%s", root, path);
    va_list arguments;

    for (char *slash = full + strlen(root); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(full, 0700);
        *slash = '/';
    }
    FILE *file = fopen(full, "w");
    assert_non_null(file);
    va_start(arguments, format);
    vfprintf(file, format, arguments);
    va_end(arguments);
    fclose(file);
    free(full);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static void remove_tree(const char *path)
{
    char *full = xasprintf("%s%s", root, path);

    assert_int_equal(nftw(full, remove_entry, 16, FTW_DEPTH | FTW_PHYS), 0);
    free(full);
}

static int make_root(void **state)
{
    (void)state;
    root = xstrdup("/tmp/dcprof-node-XXXXXX");
    return mkdtemp(root) ? 0 : -1;
}

static int remove_root(void **state)
{
    (void)state;
    remove_tree("");
    free(root);
    node_meter_destroy(meter);
    profile_destroy(profile);
    meter = NULL;
    profile = NULL;
    return 0;
}

/* Reads the tree five seconds after the last time. */
static const struct node_stats *take_reading(void)
{
    now_us += 5 * US_PER_S;
    if (meter)
        node_meter_read(meter, now_us);
    else
        meter = node_meter_create(root, 42, now_us);
    profile_destroy(profile);
    profile = profile_create();
    node_meter_fill(meter, "n1", profile);
    return &profile_nodes(profile, &(struct node_row){.node = "n1"})->stats;
}

static const struct device_row *device(const char *kind, const char *name)
{
    const struct device_row *row = table_find(
        &profile->devices, &(struct device_row){.node = "n1", .kind = kind, .name = name});

    assert_non_null(row);
    return row;
}

static void put_stat(int iowait, int more)
{
    put("/proc/stat",
        "cpu  %d %d %d %d %d %d %d %d 7 7\ncpu0 1 1 1 1 1 1 1 1 0 0\nintr %d 5 0\nctxt %d\n"
        "procs_running 4\nprocs_blocked 2\n",
        100 + more, 100 + 2 * more, 100 + 4 * more, 100 + 8 * more, iowait, 100 + 16 * more,
        100 + 32 * more, 100 + 64 * more, 1000 + 3 * more, 2000 + 5 * more);
}

UNIT_TEST(vmstat_columns_are_gains_and_levels)
{
    put_stat(50, 0);
    put("/proc/vmstat", "pgpgin 10\npgpgout 20\npswpin 1\npswpout 2\n");
    put("/proc/pressure/io", "some avg10=0.00 avg60=0.00 avg300=0.00 total=500\nfull total=9\n");
    take_reading();
    put_stat(57, 1);
    put("/proc/vmstat", "pgpgin_other 1\npgpgin 13\npgpgout 25\npswpin 2\npswpout 4\n");
    put("/proc/pressure/io", "some avg10=1.00 avg60=0.00 avg300=0.00 total=900\nfull total=99\n");
    put("/proc/meminfo", "MemFree:   10 kB\nMemAvailable: 50 kB\nBuffers: 2 kB\nSwapCached: 99 kB\n"
                         "Cached: 30 kB\nSwapTotal: 9 kB\nSwapFree: 5 kB\nSReclaimable: 3 kB\n");
    const struct node_wide *wide = &take_reading()->node_wide;

    assert_int_equal(wide->elapsed_us, 5 * US_PER_S);
    assert_int_equal(wide->cpu_user_us, 30000);
    assert_int_equal(wide->cpu_system_us, 520000);
    assert_int_equal(wide->cpu_idle_us, 80000);
    assert_int_equal(wide->cpu_iowait_us, 70000);
    assert_int_equal(wide->cpu_steal_us, 640000);
    assert_int_equal(wide->interrupts, 3);
    assert_int_equal(wide->context_switches, 5);
    assert_int_equal(wide->block_in_bytes, 3 * 1024);
    assert_int_equal(wide->block_out_bytes, 5 * 1024);
    assert_int_equal(wide->swap_out_bytes, 2 * sysconf(_SC_PAGESIZE));
    assert_int_equal(wide->runnable, 3);
    assert_int_equal(wide->blocked, 2);
    assert_int_equal(wide->cache_bytes, 33 * 1024);
    assert_int_equal(wide->swap_used_bytes, 4 * 1024);
    assert_int_equal(wide->available_bytes, 50 * 1024);
    assert_int_equal(wide->pressure.io_us, 400);
    assert_int_equal(wide->pressure.cpu_us, NONE);
}

UNIT_TEST(iowait_that_steps_back_is_not_counted_twice)
{
    for (const int *iowait = (const int[]){50, 60, 58, 61, 0}; *iowait; iowait++) {
        put_stat(*iowait, 0);
        take_reading();
    }
    assert_int_equal(meter->stats.node_wide.cpu_iowait_us, 110000);
}

UNIT_TEST(missing_and_garbled_files_give_null)
{
    put("/proc/stat", "cpu 1 2\nctxt many\nintr 99999999999999999999999\n");
    put("/proc/diskstats", "8 0\n\n8 0 sda x\n");
    put("/proc/42/net/dev", "eth0: 1 2\n:\n");
    put("/proc/42/mountstats", "device\ndevice a mounted on\n\tbytes: 1\n");
    take_reading();
    const struct node_stats *stats = take_reading();

    assert_int_equal(stats->node_wide.cpu_user_us, NONE);
    assert_int_equal(stats->node_wide.context_switches, NONE);
    assert_int_equal(stats->node_wide.interrupts, NONE);
    assert_int_equal(stats->node_wide.free_bytes, NONE);
    assert_int_equal(stats->step.peak_memory_bytes, NONE);
    assert_int_equal(table_count(&profile->devices), 0);
}

static void put_disks(int more, unsigned busy_ms)
{
    put("/proc/diskstats",
        "   8 0 sda %d 0 %d 0 %d 0 %d 0 0 %u 0 0 0 0 0\n   8 1 sda1 %d 0 9 0 9 0 9 0 0 9 0\n"
        "   7 0 loop0 %d 0 9 0 9 0 9 0 0 9 0\n   8 16 sdb 5 0 5 0 5 0 5 0 0 5 0\n",
        10 + more, 10 + 8 * more, 10 + 2 * more, 10 + 32 * more, busy_ms, more, more);
}

UNIT_TEST(only_busy_whole_disks_are_listed_and_their_time_wraps)
{
    put("/sys/block/sda/size", "1");
    put("/sys/block/sdb/size", "1");
    put("/sys/block/loop0/size", "1");
    put_disks(0, UINT32_MAX - 99);
    take_reading();
    put_disks(1, 150);
    take_reading();

    const struct device_row *disk = device("disk", "sda");
    assert_int_equal(table_count(&profile->devices), 1);
    assert_int_equal(disk->in_bytes, 8 * 512);
    assert_int_equal(disk->out_bytes, 32 * 512);
    assert_int_equal(disk->out_operations, 2);
    assert_int_equal(disk->busy_us, 250000);
    assert_int_equal(disk->errors, NONE);
    assert_false(disk->row.lower_bound);
}

static void read_interface(const char *name, uint64_t received, int errors)
{
    put("/proc/42/net/dev",
        "Inter-|   Receive |  Transmit\n face |bytes    packets errs|bytes\n"
        "  %s:%ju 7 %d %d 0 0 0 0 500 9 %d 0 0 0 0 0\n",
        name, (uintmax_t)received, errors, errors, errors);
    take_reading();
}

UNIT_TEST(a_wrap_loses_nothing)
{
    read_interface("eth0", UINT64_MAX - 9, 0);
    read_interface("eth0", 30, 1);
    assert_int_equal(device("interface", "eth0")->in_bytes, 40);
    assert_int_equal(device("interface", "eth0")->out_bytes, 0);
    assert_int_equal(device("interface", "eth0")->errors, 3);
    assert_false(device("interface", "eth0")->row.lower_bound);
}

UNIT_TEST(a_reset_gives_a_lower_bound)
{
    read_interface("eth0", 4000000000, 0);
    read_interface("eth0", 4000000100, 0);
    read_interface("eth0", 7, 0);
    read_interface("eth0", 27, 0);
    assert_int_equal(device("interface", "eth0")->in_bytes, 127);
    assert_true(device("interface", "eth0")->row.lower_bound);
}

UNIT_TEST(a_latecomer_brings_no_past_and_one_that_left_stays)
{
    read_interface("eth0", 100, 0);
    read_interface("eth0", 150, 0);
    read_interface("eth1", 1000000, 0);
    read_interface("eth1", 1000005, 0);
    assert_int_equal(device("interface", "eth0")->in_bytes, 50);
    assert_int_equal(device("interface", "eth1")->in_bytes, 5);
    assert_true(device("interface", "eth1")->row.lower_bound);
}

UNIT_TEST(infiniband_counts_words_and_lists_idle_ports)
{
    for (int more = 0; more < 2; more++) {
        put(PORT "/state", "4: ACTIVE\n");
        put(PORT "/counters/port_rcv_data", "%d\n", 1000 + 10 * more);
        put(PORT "/counters/port_xmit_data", "%d\n", 1000 + 25 * more);
        put(PORT "/counters/port_xmit_wait", "%d\n", 3 * more);
        put(PORT "/counters/port_rcv_errors", "N/A (no PMA)\n");
        put("/sys/class/infiniband/mlx4_0/ports/2/state", "1: DOWN\n");
        put("/sys/class/infiniband/mlx4_0/ports/2/counters/port_rcv_data", "4294967295\n");
        take_reading();
    }
    const struct device_row *port = device("infiniband", "mlx5_0:1");
    const struct device_row *stuck = device("infiniband", "mlx4_0:2");

    assert_int_equal(port->in_bytes, 40);
    assert_int_equal(port->out_bytes, 100);
    assert_int_equal(port->transmit_waits, 3);
    assert_int_equal(port->errors, NONE);
    assert_int_equal(port->active, 1);
    assert_false(port->row.lower_bound);
    assert_int_equal(stuck->active, 0);
    assert_true(stuck->row.lower_bound);
}

UNIT_TEST(efa_and_slingshot_count_bytes)
{
    for (int more = 0; more < 2; more++) {
        put("/sys/class/infiniband/rdmap0s6/ports/1/hw_counters/rx_bytes", "%d\n", 11 * more);
        put("/sys/class/infiniband/rdmap0s6/ports/1/hw_counters/tx_bytes", "%d\n", 12 * more);
        put("/sys/class/cxi/cxi0/device/telemetry/hni_sts_rx_ok_octets", "%d@17.5\n", 13 * more);
        put("/sys/class/cxi/cxi0/device/telemetry/hni_sts_tx_ok_octets", "%d@17.5\n", 14 * more);
        take_reading();
    }
    assert_int_equal(device("efa", "rdmap0s6:1")->in_bytes, 11);
    assert_int_equal(device("efa", "rdmap0s6:1")->out_bytes, 12);
    assert_int_equal(device("slingshot", "cxi0")->in_bytes, 13);
    assert_int_equal(device("slingshot", "cxi0")->out_bytes, 14);
    assert_int_equal(device("slingshot", "cxi0")->active, 1);
}

UNIT_TEST(lustre_is_read_in_both_places_and_from_its_first_sample)
{
    const char *new = "/sys/kernel/debug/lustre/llite/scratch-ffff8d4e2a1c3000/stats";
    const char *old = "/proc/fs/lustre/llite/my-home-ffff880123456000/stats";

    put(new, "snapshot_time 1.5 secs.nsecs\nread_bytes    2 samples [bytes] 1 9 10 82\n");
    put(old, "snapshot_time 1.5 secs.usecs\n");
    take_reading();
    put(new, "snapshot_time 6.5 secs.nsecs\nread_bytes    5 samples [bytes] 1 90 110 9000\n"
             "write_bytes   1 samples [bytes] 64 64 64 4096\nread   5 samples [usecs] 1 2 7\n");
    put(old, "snapshot_time 6.5 secs.usecs\nwrite_bytes 3 samples [bytes] 1 5 9\n");
    take_reading();
    assert_int_equal(device("lustre", "scratch")->in_bytes, 100);
    assert_int_equal(device("lustre", "scratch")->in_operations, 3);
    assert_int_equal(device("lustre", "scratch")->out_bytes, 64);
    assert_int_equal(device("lustre", "my-home")->out_bytes, 9);
}

UNIT_TEST(nfs_counts_what_crossed_the_wire)
{
    for (int more = 0; more < 2; more++) {
        put("/proc/42/mountstats",
            "device proc mounted on /proc with fstype proc\n"
            "device nfsd mounted on /proc/fs/nfsd with fstype nfsd\n"
            "device srv:/home mounted on /home with fstype nfs4 statvers=1.1\n\topts:\trw\n"
            "\tevents:\t1 2 3 4 5 6 7\n\tbytes:\t%d %d 0 0 %d %d 1 1\n\tper-op statistics\n"
            "\t        READ: %d 1 0 9\n\t       WRITE: %d 1 0 9\n\t    READLINK: 77 1 0 9\n\n"
            "device tmpfs mounted on /run with fstype tmpfs\n",
            900 * more, 800 * more, 70 * more, 60 * more, 5 * more, 4 * more);
        take_reading();
    }
    assert_int_equal(table_count(&profile->devices), 1);
    assert_int_equal(device("nfs", "/home")->in_bytes, 70);
    assert_int_equal(device("nfs", "/home")->out_bytes, 60);
    assert_int_equal(device("nfs", "/home")->in_operations, 5);
    assert_int_equal(device("nfs", "/home")->out_operations, 4);
}

static const struct step_resources *read_cgroup(const char *membership)
{
    put("/proc/43/cgroup", "%s", membership);
    take_reading();
    step_cgroup_find(&meter->cgroup, &meter->files, 43);
    return &take_reading()->step;
}

UNIT_TEST(cgroup_v2_keeps_its_peak_and_outlives_its_removal)
{
    put(JOB_CGROUP "/memory.max", "5000\n");
    put(JOB_CGROUP "/step_0/memory.max", "8000\n");
    put(JOB_CGROUP "/step_0/user/memory.max", "max\n");
    put(JOB_CGROUP "/step_0/user/memory.stat", "anon 700\nfile 90000\nshmem 50\nanon_thp 9\n");
    put(JOB_CGROUP "/step_0/user/memory.events", "oom 3\noom_kill 2\n");
    put(JOB_CGROUP "/step_0/user/cpu.stat", "usage_usec 123\nthrottled_usec 45\n");
    put(JOB_CGROUP "/step_0/user/cpu.pressure", "some avg10=0.00 total=6\n");
    read_cgroup("0::/system.slice/slurmstepd.scope/job_7/step_0/user/task_3\n");
    put(JOB_CGROUP "/step_0/user/memory.stat", "anon 100\nshmem 0\n");
    take_reading();
    remove_tree(JOB_CGROUP "/step_0");
    const struct step_resources *step = &take_reading()->step;

    assert_int_equal(step->peak_memory_bytes, 750);
    assert_int_equal(step->cgroup.memory_bytes, 100);
    assert_int_equal(step->cgroup.memory_limit_bytes, 5000);
    assert_int_equal(step->cgroup.cpu_us, 123);
    assert_int_equal(step->cgroup.pressure.cpu_us, 6);
    assert_int_equal(step->throttled_us, 45);
    assert_int_equal(step->oom_kills, 2);
}

UNIT_TEST(cgroup_v1_is_read_from_each_controller)
{
    put("/sys/fs/cgroup/memory" V1_STEP "/memory.stat",
        "rss 1\nhierarchical_memory_limit 9223372036854771712\ntotal_cache 9000\ntotal_rss 300\n"
        "total_rss_huge 7\ntotal_shmem 20\n");
    put("/sys/fs/cgroup/memory" V1_STEP "/memory.oom_control", "oom_kill_disable 0\noom_kill 1\n");
    put("/sys/fs/cgroup/cpuacct" V1_STEP "/cpuacct.usage", "5000000\n");
    const struct step_resources *step =
        read_cgroup("5:cpu,cpuacct:" V1_STEP "/task_0\n4:memory:" V1_STEP "/task_0\n0::/\n");

    assert_int_equal(step->peak_memory_bytes, 320);
    assert_int_equal(step->cgroup.memory_limit_bytes, NONE);
    assert_int_equal(step->cgroup.cpu_us, 5000);
    assert_int_equal(step->oom_kills, 1);
    assert_int_equal(step->throttled_us, NONE);
}

UNIT_TEST(a_cgroup_shared_with_others_is_not_the_steps)
{
    put("/sys/fs/cgroup/system.slice/slurmd.service/memory.stat", "anon 700\n");
    assert_int_equal(read_cgroup("0::/system.slice/slurmd.service\n")->peak_memory_bytes, NONE);
}

UNIT_TEST(interfaces_that_come_and_go_take_bounded_memory)
{
    for (int i = 0; i < 400; i++) {
        char name[16];

        snprintf(name, sizeof name, "veth%d", i);
        read_interface(name, 0, 0);
        read_interface(name, 10, 0);
    }
    int64_t total = 0;
    TABLE_FOR_EACH (const struct device_row, row, &profile->devices)
        total += row->in_bytes;
    assert_int_equal(total, 4000);
    assert_in_range(table_count(&profile->devices), 1, 2 * devices_spec.part_limit + 1);
}

#define ON_A_TREE(test) cmocka_unit_test_setup_teardown(test, make_root, remove_root)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_A_TREE(vmstat_columns_are_gains_and_levels),
        ON_A_TREE(iowait_that_steps_back_is_not_counted_twice),
        ON_A_TREE(missing_and_garbled_files_give_null),
        ON_A_TREE(only_busy_whole_disks_are_listed_and_their_time_wraps),
        ON_A_TREE(a_wrap_loses_nothing),
        ON_A_TREE(a_reset_gives_a_lower_bound),
        ON_A_TREE(a_latecomer_brings_no_past_and_one_that_left_stays),
        ON_A_TREE(infiniband_counts_words_and_lists_idle_ports),
        ON_A_TREE(efa_and_slingshot_count_bytes),
        ON_A_TREE(lustre_is_read_in_both_places_and_from_its_first_sample),
        ON_A_TREE(nfs_counts_what_crossed_the_wire),
        ON_A_TREE(cgroup_v2_keeps_its_peak_and_outlives_its_removal),
        ON_A_TREE(cgroup_v1_is_read_from_each_controller),
        ON_A_TREE(a_cgroup_shared_with_others_is_not_the_steps),
        ON_A_TREE(interfaces_that_come_and_go_take_bounded_memory),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
