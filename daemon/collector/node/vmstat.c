#include "daemon/collector/node/vmstat.h"

#include <string.h>
#include <unistd.h>

#include "lib/util/clock.h"

enum cpu_field {
    USER,
    NICE,
    SYSTEM,
    IDLE,
    IOWAIT,
    IRQ,
    SOFTIRQ,
    STEAL,
    CPU_FIELDS
};

static void parse_stat(const char *text, struct node_wide *reading)
{
    int64_t tick_us = US_PER_S / sysconf(_SC_CLK_TCK);
    uint64_t ticks[CPU_FIELDS];

    if (read_numbers(after_key(text, "cpu"), ticks, CPU_FIELDS) == CPU_FIELDS) {
        reading->cpu_user_us = (ticks[USER] + ticks[NICE]) * tick_us;
        reading->cpu_system_us = (ticks[SYSTEM] + ticks[IRQ] + ticks[SOFTIRQ]) * tick_us;
        reading->cpu_idle_us = ticks[IDLE] * tick_us;
        reading->cpu_iowait_us = ticks[IOWAIT] * tick_us;
        reading->cpu_steal_us = ticks[STEAL] * tick_us;
    }
    reading->interrupts = scaled_number(after_key(text, "intr"), 1);
    reading->context_switches = scaled_number(after_key(text, "ctxt"), 1);
    reading->runnable = scaled_number(after_key(text, "procs_running"), 1);
    reading->blocked = scaled_number(after_key(text, "procs_blocked"), 1);
    if (reading->runnable > 0)
        reading->runnable--; /* the reader itself */
}

static int64_t kibibytes(const char *text, const char *key)
{
    return scaled_number(after_key(text, key), 1024);
}

static void parse_meminfo(const char *text, struct node_wide *reading)
{
    int64_t swap_bytes = kibibytes(text, "SwapTotal:");
    int64_t free_swap_bytes = kibibytes(text, "SwapFree:");

    reading->total_bytes = kibibytes(text, "MemTotal:");
    reading->free_bytes = kibibytes(text, "MemFree:");
    reading->available_bytes = kibibytes(text, "MemAvailable:");
    reading->buffer_bytes = kibibytes(text, "Buffers:");
    reading->cache_bytes = value_sum(kibibytes(text, "Cached:"), kibibytes(text, "SReclaimable:"));
    if (known(swap_bytes) && known(free_swap_bytes))
        reading->swap_used_bytes = or_zero(swap_bytes - free_swap_bytes);
}

static void parse_vmstat(const char *text, struct node_wide *reading)
{
    int64_t page_bytes = sysconf(_SC_PAGESIZE);

    reading->block_in_bytes = kibibytes(text, "pgpgin");
    reading->block_out_bytes = kibibytes(text, "pgpgout");
    reading->swap_in_bytes = scaled_number(after_key(text, "pswpin"), page_bytes);
    reading->swap_out_bytes = scaled_number(after_key(text, "pswpout"), page_bytes);
}

/* some avg10=0.00 avg60=0.00 avg300=0.00 total=MICROSECONDS */
static int64_t stalled_us(const char *text)
{
    const char *total = strstr(after_key(text, "some"), "total=");

    return total ? scaled_number(total + strlen("total="), 1) : NONE;
}

void pressure_read(struct kernel_files *files, const char *prefix, const char *suffix,
                   struct pressure *pressure)
{
    pressure->cpu_us = stalled_us(kernel_read(files, "%s/cpu%s", prefix, suffix));
    pressure->memory_us = stalled_us(kernel_read(files, "%s/memory%s", prefix, suffix));
    pressure->io_us = stalled_us(kernel_read(files, "%s/io%s", prefix, suffix));
}

void vmstat_read(struct kernel_files *files, struct node_wide *reading)
{
    record_init(node_wide_columns, reading);
    parse_stat(kernel_read(files, "/proc/stat"), reading);
    parse_meminfo(kernel_read(files, "/proc/meminfo"), reading);
    parse_vmstat(kernel_read(files, "/proc/vmstat"), reading);
    pressure_read(files, "/proc/pressure", "", &reading->pressure);
}

/* These counters are 64 bits wide and last as long as the kernel, but iowait can fall a
 * little. Nothing is then added until it passes its earlier value. */
static void advance_counter(int64_t *sum, int64_t *last, int64_t reading)
{
    if (known(reading))
        value_add(sum, known(*last) ? or_zero(reading - *last) : 0);
    *last = value_max(*last, reading);
}

static void advance(record_type type, void *sum, void *last, const void *reading)
{
    COLUMNS_FOR_EACH (column, type) {
        int64_t *total = column_value(column, sum), *before = column_value(column, last);
        const int64_t *now = column_value(column, reading);

        if (column->storage == STORAGE_RECORD)
            advance(column->record, total, before, now);
        else if (column->merge == MERGE_SUM)
            advance_counter(total, before, *now);
        else
            *total = *now;
    }
}

void vmstat_advance(struct node_wide *sum, struct node_wide *last, const struct node_wide *reading)
{
    advance(node_wide_columns, sum, last, reading);
}
