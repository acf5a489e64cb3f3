/* Keeps a pair of BPF hooks within an overhead budget, by attaching and detaching them. There is a
 * governor for the hooks on system calls and one for those in the scheduler, each with its policy.
 *
 * The governor never polls. The hooks add their cost to a meter for each CPU, and raise an alarm
 * when it reaches a limit (bpf/common/alarm.bpf.h). At an alarm, at a time that the policy has
 * asked for, and when a step begins or ends, the governor takes the meters' increase out of the
 * budget, lets the policy decide, attaches or detaches the hooks, and sets the next limits. */
#pragma once

#include "bpf/common/governor.h"
#include "daemon/collector/budget/budget.h"
#include "daemon/collector/layer.h"

enum {
    GOVERNED_PROGRAMS = 2
};

struct decision_input {
    bool exact;      /* the hooks stay attached, whatever the policy decides */
    bool new_step;   /* one is about to begin */
    bool new_budget; /* for its job: the policy should forget the past too */
};

struct governed_hooks {
    const char *name; /* for messages */
    enum layer layer; /* they serve the steps that have this layer */
    double budget_percent, burst_s;
    bool always_exact;

    struct bpf_program *programs[GOVERNED_PROGRAMS]; /* in the order in which to attach them */
    const struct bpf_map *alarms;
    volatile struct hook_state *state;
    volatile struct hook_meter *first_meter;
    size_t meter_stride; /* the bytes from one CPU's meter to the next */

    void *context;
    /* The policy. It sets budget->allows_hooks. */
    struct next_decision (*decide)(void *context, struct budget *budget,
                                   const struct decision_input *input);
    /* After each decision is carried out. `failure` is NULL unless attaching has failed. */
    void (*after_decision)(void *context, bool just_detached, const struct error *failure);
    /* Optional: after the decision at an alarm or a timeout. */
    void (*after_alarm)(void *context);
};

struct governor {
    int step_count;
    /* For each time between two decisions, the cost to the CPU that bore the most; summed. */
    int64_t busiest_cpu_ns;

    /* Its own. */
    struct governed_hooks hooks;
    struct collector *collector;
    struct budget budget;
    struct hook_meter charged[METERED_CPUS]; /* the meters at the last decision */
    struct bpf_link *links[GOVERNED_PROGRAMS];
    struct ring_buffer *alarm_ring;
    struct event *alarm, *timer;
    int64_t last_job_id; /* NONE before the first step */
    bool is_exact;
    int64_t past_detached_ns;
};

/* The number of CPUs that have a meter of their own. */
int metered_cpu_count(void);

struct governor *governor_create(struct collector *collector, const struct governed_hooks *hooks,
                                 struct error *error);
void governor_destroy(struct governor *governor);

/* The hooks are attached only while there are steps. If attaching them fails, this does too, but
 * the step has been added all the same. */
int governor_add_step(struct governor *governor, const struct step *step, struct error *error);
void governor_remove_step(struct governor *governor);
/* Decides now, which also brings the costs up to date. */
void governor_update(struct governor *governor);

/* Attaches the hooks without asking the policy, in order to measure their cost. */
int governor_attach(struct governor *governor, struct error *error);
bool governor_is_attached(const struct governor *governor);
/* For how long the hooks have been detached in all, up to `now_ns` of ktime_now_ns. */
int64_t governor_detached_ns(const struct governor *governor, int64_t now_ns);
