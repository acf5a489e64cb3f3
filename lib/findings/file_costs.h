/* The time spent on each file that no rule has explained yet. A small, random, repeated read fits
 * three rules, but its time is lost only once. */
#pragma once

#include "lib/findings/call_kind.h"
#include "lib/util/buffer.h"

struct analysis;
struct finding_draft;

struct file_cost {
    const struct file_row *file;
    double left[CALL_KINDS]; /* the share of the time in each kind of call, 0 to 1 */
};

struct file_costs {
    struct file_cost *by_file;
    size_t count;
    bool timed;         /* false for a log without times */
    double call_ns;     /* what each call costs the program beyond its latency */
    double unseen;      /* the true time in calls, over the time that was traced */
    double wall_per_ns; /* what a traced nanosecond on any rank costs the run, in seconds */
    double wall_s;      /* the run's time in file I/O */
    double wall_left_s; /* the part of it that is unexplained */
    double software_s;  /* the part of it that was on software and system files */
    /* The share of metadata time that is not a slow file system's doing. */
    double metadata_at_usual_speed;
};

/* The calls on one file that fit a rule. */
struct file_match {
    double share[CALL_KINDS]; /* of the unexplained time in each kind of call */
    int64_t calls;            /* the calls at fault; 0 if the rule does not apply */
    int64_t bytes;
};

typedef struct file_match (*file_matcher)(const struct analysis *analysis,
                                          const struct file_row *file);

/* A rule's matches, over all files. */
struct file_matches {
    const struct file_row *worst; /* NULL if there were none */
    int64_t files;                /* that have rows of their own */
    bool has_other;               /* and many more */
    int64_t calls;
    int64_t bytes;
    bool lower_bound; /* as one of those files is */
    double ns[CALL_KINDS];
};

void file_costs_init(struct file_costs *costs, const struct analysis *analysis);
/* Judges every file, and gives the draft its cost and evidence. */
struct file_matches file_costs_match(struct analysis *analysis, file_matcher judge,
                                     struct finding_draft *draft);
/* Takes wall-clock time from what is unexplained, and returns as much as there was. */
double file_costs_claim(struct file_costs *costs, double seconds);
/* The ranks of one launch that used the file; `rank_count` also sums launches that ran in turn. */
int64_t file_sharers(const struct analysis *analysis, const struct file_row *file);
/* The part of a row's time that was on the job's data. */
double data_share(const struct file_use *use, int64_t software_ns);
/* Appends the worst file's name, and how many more there are. */
void file_matches_name(const struct file_matches *matches, struct buffer *out);
