#include "daemon/collector/syscall_hooks/policy.h"

#include <math.h>
#include <sys/param.h>

#include "lib/util/clock.h"

#define MS INT64_C(1000000)

/* File I/O counts from this many recent bytes. Bytes fade by half in HALF_LIFE_NS. */
#define IO_BYTES (48 * 1024)
#define HALF_LIFE_NS (30 * MS)
/* The hooks outlast the I/O by this much, to bridge the pauses within a checkpoint. */
#define LINGER_NS (150 * MS)
#define TRIAL_NS NS_PER_S
#define FIRST_BACKOFF_NS (500 * MS)
#define LAST_BACKOFF_NS (8 * NS_PER_S)
/* Below this reserve, the hooks do not return even for file I/O. */
#define OVERDRAFT_RESERVE (-0.75)
/* The least spending between two alarms. Waking the collector costs a few percent of it. */
#define LEAST_SPENDING_NS MS

void syscall_policy_init(struct syscall_policy *policy, struct budget *budget)
{
    *policy = (struct syscall_policy){.budget = budget, .decided_ns = budget->now_ns};
}

/* The lowest bucket's level, as a part of its capacity: 1 is full, and -1 the deepest overdraft. */
static double reserve(const struct syscall_policy *policy)
{
    return (double)budget_lowest_ns(policy->budget) / (double)policy->budget->capacity_ns;
}

/* Decisions may be minutes apart. What attached hooks saw is therefore taken to be spread evenly
 * over that time, and only its last half-life counts. Hints are always recent. */
static void add_recent_io(struct syscall_policy *policy, const struct recent_io *io)
{
    double elapsed_ns = (double)(policy->budget->now_ns - policy->decided_ns);
    double fading = exp2(-elapsed_ns / HALF_LIFE_NS);
    double recent =
        policy->budget->allows_hooks ? HALF_LIFE_NS / fmax(elapsed_ns, HALF_LIFE_NS) : 1;

    policy->traced_bytes = policy->traced_bytes * fading + recent * (double)io->traced_bytes;
    policy->suspected_bytes = policy->suspected_bytes * fading + (double)io->suspected_bytes;
    policy->decided_ns = policy->budget->now_ns;
}

/* A trial may spend more when the buckets are nearly full, as their refill would be lost anyway. */
static void begin_trial(struct syscall_policy *policy)
{
    struct budget *budget = policy->budget;

    for (int cpu = 0; cpu < budget->cpu_count; cpu++)
        policy->peaks_ns[cpu] = budget->levels_ns[cpu];
    policy->allowance_ns = budget->capacity_ns / (reserve(policy) > 0.9 ? 8 : 50);
    budget->allows_hooks = policy->on_trial = true;
    policy->changed_ns = budget->now_ns;
}

static void allow_fully(struct syscall_policy *policy)
{
    policy->budget->allows_hooks = true;
    policy->on_trial = false;
    policy->backoff_ns = 0;
}

static void back_off(struct syscall_policy *policy, int cpu)
{
    policy->budget->allows_hooks = false;
    policy->drained_cpu = cpu;
    policy->changed_ns = policy->budget->now_ns;
    policy->backoff_ns = MIN(2 * policy->backoff_ns ?: FIRST_BACKOFF_NS, LAST_BACKOFF_NS);
    policy->suspected_bytes = 0;
}

static void note_io(struct syscall_policy *policy)
{
    policy->io_until_ns = policy->budget->now_ns + LINGER_NS;
}

/* A transfer is counted when it returns, so the hooks must stay until a long one has. */
static void back_off_unless_in_transfer(struct syscall_policy *policy, int cpu,
                                        const struct recent_io *io)
{
    if (io->bytes_under_way(io->context) >= IO_BYTES) {
        note_io(policy);
        begin_trial(policy);
    } else {
        back_off(policy, cpu);
    }
}

static void judge_trial(struct syscall_policy *policy, const struct recent_io *io)
{
    const struct budget *budget = policy->budget;

    for (int cpu = 0; cpu < budget->cpu_count; cpu++) {
        policy->peaks_ns[cpu] = MAX(policy->peaks_ns[cpu], budget->levels_ns[cpu]);
        if (policy->peaks_ns[cpu] - budget->levels_ns[cpu] > policy->allowance_ns) {
            back_off_unless_in_transfer(policy, cpu, io);
            return;
        }
    }
    if (budget->now_ns - policy->changed_ns >= TRIAL_NS && reserve(policy) >= 0.5)
        allow_fully(policy);
}

/* During file I/O each decision begins a new trial, so that the allowance never runs out. */
static void decide_while_attached(struct syscall_policy *policy, const struct recent_io *io)
{
    if (policy->traced_bytes >= IO_BYTES) {
        note_io(policy);
        policy->false_alarm = false;
    }

    bool in_io = policy->budget->now_ns < policy->io_until_ns;
    if (reserve(policy) <= -1)
        back_off(policy, budget_lowest_cpu(policy->budget));
    else if (in_io && (policy->on_trial || reserve(policy) <= 0))
        begin_trial(policy);
    else if (policy->on_trial)
        judge_trial(policy, io);
    else if (reserve(policy) <= 0)
        back_off_unless_in_transfer(policy, budget_lowest_cpu(policy->budget), io);
}

static bool can_overdraw(const struct syscall_policy *policy)
{
    return reserve(policy) > OVERDRAFT_RESERVE;
}

/* After a false alarm, a mere suspicion may not overdraw the budget. */
static double reserve_for_suspicion(const struct syscall_policy *policy)
{
    return policy->false_alarm ? 0.25 : OVERDRAFT_RESERVE;
}

static bool acts_on_suspicion(const struct syscall_policy *policy)
{
    return reserve(policy) > reserve_for_suspicion(policy);
}

static int64_t time_to_trial_ns(const struct syscall_policy *policy)
{
    return policy->changed_ns + policy->backoff_ns - policy->budget->now_ns;
}

static void decide_while_detached(struct syscall_policy *policy)
{
    if ((policy->traced_bytes >= IO_BYTES && can_overdraw(policy)) ||
        (policy->suspected_bytes >= IO_BYTES && acts_on_suspicion(policy))) {
        note_io(policy);
        policy->false_alarm = true; /* until the hooks see the I/O */
        begin_trial(policy);
    } else if (time_to_trial_ns(policy) <= 0 && can_overdraw(policy)) {
        begin_trial(policy);
    }
}

void syscall_policy_decide(struct syscall_policy *policy, const struct recent_io *io, bool exact)
{
    add_recent_io(policy, io);
    if (exact) {
        budget_raise_to(policy->budget, policy->budget->capacity_ns);
        allow_fully(policy);
    } else if (policy->budget->allows_hooks) {
        decide_while_attached(policy, io);
    } else {
        decide_while_detached(policy);
    }
}

void syscall_policy_admit_step(struct syscall_policy *policy)
{
    if (reserve(policy) > 0)
        allow_fully(policy);
}

static int64_t time_to_reserve_ns(const struct syscall_policy *policy, double wanted)
{
    int64_t level_ns = llround(wanted * (double)policy->budget->capacity_ns);

    return budget_time_to_exceed_ns(policy->budget, level_ns) + MS;
}

static int64_t wait_while_detached_ns(const struct syscall_policy *policy)
{
    if (!can_overdraw(policy))
        return time_to_reserve_ns(policy, OVERDRAFT_RESERVE);
    if (acts_on_suspicion(policy))
        return time_to_trial_ns(policy);
    return MIN(time_to_trial_ns(policy), time_to_reserve_ns(policy, reserve_for_suspicion(policy)));
}

/* Alarms come more often as a bucket nears empty, so that it is not overdrawn by much. */
struct next_decision syscall_policy_next(const struct syscall_policy *policy)
{
    int64_t portion_ns = policy->budget->capacity_ns / (reserve(policy) < 0.125 ? 100 : 8);

    if (!policy->budget->allows_hooks)
        return (struct next_decision){wait_while_detached_ns(policy), NEVER};
    if (policy->on_trial)
        return (struct next_decision){TRIAL_NS, MAX(policy->allowance_ns / 2, LEAST_SPENDING_NS)};
    return (struct next_decision){NEVER, MAX(portion_ns, LEAST_SPENDING_NS)};
}

struct hint_limits syscall_policy_hint_limits(const struct syscall_policy *policy)
{
    if (policy->budget->allows_hooks || !can_overdraw(policy))
        return (struct hint_limits){NEVER, NEVER};
    return (struct hint_limits){IO_BYTES, acts_on_suspicion(policy) ? IO_BYTES : NEVER};
}
