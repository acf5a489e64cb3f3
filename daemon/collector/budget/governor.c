#include "daemon/collector/budget/governor.h"

#include <math.h>
#include <sys/param.h>

#include "lib/util/alloc.h"
#include "lib/util/clock.h"

int metered_cpu_count(void)
{
    return MAX(MIN(libbpf_num_possible_cpus(), METERED_CPUS), 1);
}

static volatile struct hook_meter *meter_of(const struct governor *governor, int cpu)
{
    return (void *)((char *)governor->hooks.first_meter + cpu * governor->hooks.meter_stride);
}

bool governor_is_attached(const struct governor *governor)
{
    return governor->links[0] != NULL;
}

int64_t governor_detached_ns(const struct governor *governor, int64_t now_ns)
{
    int64_t since_ns = (int64_t)governor->hooks.state->detached_ns;

    return governor->past_detached_ns + (since_ns ? now_ns - since_ns : 0);
}

/* The programs are told first, so that they never rely on a hook that has gone. */
static void detach(struct governor *governor)
{
    volatile struct hook_state *state = governor->hooks.state;

    state->detached_ns = state->detached_ns ?: ktime_now_ns();
    for (int i = GOVERNED_PROGRAMS; i-- > 0;) {
        bpf_link__destroy(governor->links[i]);
        governor->links[i] = NULL;
    }
}

int governor_attach(struct governor *governor, struct error *error)
{
    if (governor_is_attached(governor))
        return 0;
    governor->hooks.state->window++;
    for (int i = 0; i < GOVERNED_PROGRAMS; i++) {
        governor->links[i] = bpf_program__attach(governor->hooks.programs[i]);
        if (!governor->links[i]) {
            error_errno(error, "cannot attach the %s hooks", governor->hooks.name);
            detach(governor);
            return -1;
        }
    }
    governor->past_detached_ns = governor_detached_ns(governor, (int64_t)ktime_now_ns());
    governor->hooks.state->detached_ns = 0;
    return 0;
}

/* What the hooks cost while an exact step held them is not charged: the steps that come after it
 * would have to repay it. */
static void charge_budget(struct governor *governor)
{
    int64_t spent_ns[METERED_CPUS], most_ns = 0;

    for (int cpu = 0; cpu < governor->budget.cpu_count; cpu++) {
        struct hook_meter now = *meter_of(governor, cpu), *last = &governor->charged[cpu];
        int64_t cost_ns =
            (int64_t)(now.spent_ns - last->spent_ns + now.background_ns - last->background_ns);

        spent_ns[cpu] = governor->is_exact ? 0 : cost_ns;
        most_ns = MAX(most_ns, cost_ns);
        *last = now;
    }
    governor->busiest_cpu_ns += most_ns;
    budget_advance(&governor->budget, spent_ns, (int64_t)ktime_now_ns());
}

static void reset_budget(struct governor *governor)
{
    budget_init(&governor->budget, metered_cpu_count(), governor->hooks.budget_percent / 100,
                llround(fmin(governor->hooks.burst_s, INT32_MAX) * NS_PER_S),
                (int64_t)ktime_now_ns());
}

static struct next_decision decide(struct governor *governor, struct decision_input input)
{
    charge_budget(governor);
    if (input.new_budget)
        reset_budget(governor);
    input.exact = governor->hooks.always_exact;
    STEPS_FOR_EACH (step, governor->collector, governor->hooks.layer)
        input.exact |= step->request.exact;
    governor->is_exact = input.exact;
    return governor->hooks.decide(governor->hooks.context, &governor->budget, &input);
}

static void set_alarms(struct governor *governor, struct next_decision next)
{
    int64_t wait_us = next.after_ns / 1000 + 1;

    for (int cpu = 0; cpu < governor->budget.cpu_count; cpu++) {
        int64_t allowed_ns = next.after_spending_ns == UNTIL_EMPTY ? governor->budget.levels_ns[cpu]
                                                                   : next.after_spending_ns;

        meter_of(governor, cpu)->alarm_ns = allowed_ns == NEVER || governor->is_exact
                                                ? NO_ALARM
                                                : governor->charged[cpu].spent_ns + allowed_ns;
    }
    if (next.after_ns == NEVER)
        event_del(governor->timer);
    else
        event_add(governor->timer, &(struct timeval){wait_us / US_PER_S, wait_us % US_PER_S});
}

static int decide_and_apply(struct governor *governor, struct decision_input input,
                            struct error *error)
{
    bool was_attached = governor_is_attached(governor);
    int status = 0;

    set_alarms(governor, decide(governor, input));
    if (governor->budget.allows_hooks || governor->is_exact)
        status = governor_attach(governor, error);
    else
        detach(governor);
    governor->hooks.after_decision(governor->hooks.context,
                                   was_attached && !governor_is_attached(governor),
                                   status < 0 ? error : NULL);
    return status;
}

void governor_update(struct governor *governor)
{
    struct error error;

    if (governor->step_count > 0)
        decide_and_apply(governor, (struct decision_input){0}, &error);
    else
        detach(governor);
}

/* A job that has the node to itself does not inherit the debts of the one before. A job's next step
 * does, or a loop of short steps would get a full bucket for each. */
int governor_add_step(struct governor *governor, const struct step *step, struct error *error)
{
    int64_t job_id = step->request.key.job_id;
    struct decision_input input = {
        .new_step = true,
        .new_budget = governor->step_count == 0 && job_id != governor->last_job_id,
    };

    governor->step_count++;
    governor->last_job_id = job_id;
    return decide_and_apply(governor, input, error);
}

void governor_remove_step(struct governor *governor)
{
    if (--governor->step_count > 0) {
        governor_update(governor);
        return;
    }
    decide(governor, (struct decision_input){0});
    event_del(governor->timer);
    detach(governor);
}

static int ignore_record(void *unused, void *data, size_t size)
{
    (void)unused, (void)data, (void)size;
    return 0;
}

static void on_alarm(evutil_socket_t fd, short what, void *context)
{
    struct governor *governor = context;

    (void)fd, (void)what;
    ring_buffer__consume(governor->alarm_ring);
    governor_update(governor);
    if (governor->hooks.after_alarm)
        governor->hooks.after_alarm(governor->hooks.context);
}

struct governor *governor_create(struct collector *collector, const struct governed_hooks *hooks,
                                 struct error *error)
{
    int fd = bpf_map__fd(hooks->alarms);
    struct ring_buffer *ring = ring_buffer__new(fd, ignore_record, NULL, NULL);

    if (!ring) {
        error_errno(error, "cannot map the ring of alarms");
        return NULL;
    }

    struct governor *governor = xcalloc(1, sizeof *governor);
    governor->hooks = *hooks;
    governor->collector = collector;
    governor->last_job_id = NONE;
    reset_budget(governor);
    governor->alarm_ring = ring;
    governor->alarm =
        allocated(event_new(collector->loop, fd, EV_READ | EV_PERSIST, on_alarm, governor));
    governor->timer = allocated(evtimer_new(collector->loop, on_alarm, governor));
    event_add(governor->alarm, NULL);
    /* Hooks that are attached for calibration must go again if no step comes to use them. */
    event_add(governor->timer, &(struct timeval){0});
    hooks->state->detached_ns = ktime_now_ns();
    return governor;
}

void governor_destroy(struct governor *governor)
{
    if (!governor)
        return;
    detach(governor);
    event_free(governor->alarm);
    event_free(governor->timer);
    ring_buffer__free(governor->alarm_ring);
    free(governor);
}
