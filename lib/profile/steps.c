/* Merges steps into a job. What steps share, such as the allocation, is counted once. */
#include "lib/profile/profile.h"
#include "lib/util/clock.h"
#include "lib/util/text.h"

static void list_step(struct profile *job, const struct profile *step)
{
    const struct job *facts = &step->job;
    struct step_row *row =
        profile_steps(job, &(struct step_row){.step = facts->step, .run = facts->run});

    text_set(&row->name, facts->name);
    text_set(&row->state, step->state);
    row->start_us = facts->start_us;
    row->end_us = facts->end_us;
    row->exit_code = facts->exit_code;
    text_set(&row->outcome, facts->outcome);
    text_set(&row->signal, facts->signal);
    row->failed_rank = facts->failed_rank;
    row->failed_exit_code = facts->failed_exit_code;
    row->suspended_us = facts->suspended_us;
    row->node_count = facts->node_count;
    row->task_count = facts->task_count;
    TABLE_FOR_EACH (const struct node_row, node, &step->nodes)
        row->peak_memory_bytes =
            value_max(row->peak_memory_bytes, node->stats.step.peak_memory_bytes);
}

/* Steps share the job's allocation, so it is the largest of theirs rather than their sum. */
static void share_allocation(int64_t *job, int64_t *step)
{
    *job = value_max(*job, *step);
    *step = NONE;
}

/* Steps that run side by side are suspended together, and those in sequence each for itself. */
static void share_suspension(struct profile *job, const struct job *added)
{
    int64_t shared_us = 0;

    TABLE_FOR_EACH (const struct step_row, step, &job->steps)
        if (!known(step->end_us) || step->end_us > added->start_us)
            shared_us = value_max(shared_us, step->suspended_us);
    if (known(added->suspended_us))
        value_add(&job->job.suspended_us, or_zero(added->suspended_us - shared_us));
}

static void count_failed_step(struct job *job, const struct job *step)
{
    if (step->outcome)
        value_add(&job->failed_steps,
                  outcome_is_bad(step->outcome) && !text_equal(step->step, "batch"));
}

/* The job takes its name, run and exit code from its batch script. */
static void adopt_batch_step(struct profile *job)
{
    TABLE_FOR_EACH (const struct step_row, step, &job->steps) {
        if (text_equal(step->step, "batch")) {
            text_set(&job->job.name, step->name);
            text_set(&job->job.run, step->run);
            job->job.exit_code = step->exit_code;
        }
    }
}

/* What the job asked for is what its batch script was told, whatever its steps ask for. */
static void keep_batch_request(struct profile *job, struct profile *step)
{
    if (text_equal(step->job.step, "batch"))
        job->job.cpus_per_task = NONE;
    else
        TABLE_FOR_EACH (const struct step_row, earlier, &job->steps)
            if (text_equal(earlier->step, "batch"))
                step->job.cpus_per_task = NONE;
}

static void drop_node_wide(struct profile *profile, struct node_row *node,
                           const struct node_row *kept)
{
    bool is_covered =
        node->start_us >= kept->start_us - US_PER_S && node->end_us - US_PER_S <= kept->end_us;

    if (!is_covered && known(node->stats.node_wide.elapsed_us))
        words_add(&profile->quality.blind_spots,
                  "Steps overlapped, so node-wide and device figures cover only part of the job.");
    record_clear(node_wide_columns, &node->stats.node_wide);
    TABLE_FOR_EACH (struct device_row, device, &profile->devices)
        if (text_equal(device->node, node->node) && !device->row.other)
            table_remove(&profile->devices, device);
}

/* Steps that overlap on a node both saw its node-wide counters: keep those of the longer step. */
static void count_nodes_once(struct profile *job, struct profile *step)
{
    TABLE_FOR_EACH (struct node_row, added, &step->nodes) {
        struct node_row *present = table_find(&job->nodes, added);

        if (!present || added->start_us >= present->end_us || added->end_us <= present->start_us)
            continue;
        if (added->stats.node_wide.elapsed_us > present->stats.node_wide.elapsed_us)
            drop_node_wide(job, present, added);
        else
            drop_node_wide(step, added, present);
    }
}

/* No one step need span the allocation: mpirun's does not include the batch script's node. */
static void sum_nodes(struct profile *job)
{
    int64_t nodes = 0, cpus = NONE, cores = NONE, memory_bytes = NONE;

    TABLE_FOR_EACH (const struct node_row, node, &job->nodes) {
        nodes++;
        value_add(&cpus, node->cpus);
        value_add(&cores, node->cores);
        value_add(&memory_bytes, node->memory_bytes);
    }
    job->job.node_count = value_max(job->job.node_count, nodes);
    job->job.cpus = value_max(job->job.cpus, cpus);
    job->job.cores = value_max(job->job.cores, cores);
    job->job.memory_bytes = value_max(job->job.memory_bytes, memory_bytes);
}

/* Steps that ran together held more than any one of them, and the job's cgroup has counted it. */
static void take_job_peaks(struct table *nodes)
{
    TABLE_FOR_EACH (struct node_row, node, nodes)
        node->stats.step.peak_memory_bytes =
            value_max(node->stats.step.peak_memory_bytes, node->stats.step.job_peak_memory_bytes);
}

void profile_add_step(struct profile *job, struct profile *step)
{
    share_suspension(job, &step->job);
    list_step(job, step);
    take_job_peaks(&step->nodes);
    take_job_peaks(&step->node_outliers);
    step->job.suspended_us = NONE;
    count_failed_step(&job->job, &step->job);
    record_clear(ending_facts_columns, &step->job.ending);
    keep_batch_request(job, step);
    share_allocation(&job->job.cpus, &step->job.cpus);
    share_allocation(&job->job.cores, &step->job.cores);
    share_allocation(&job->job.gpus, &step->job.gpus);
    share_allocation(&job->job.memory_bytes, &step->job.memory_bytes);
    text_set(&step->job.step, NULL);
    text_set(&step->job.node_list, NULL);
    groups_align(job, step);
    count_nodes_once(job, step);
    profile_merge(job, step);

    adopt_batch_step(job);
    sum_nodes(job);
}
