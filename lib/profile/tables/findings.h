/* What to change. lib/findings works these out from the other tables. */
#pragma once

#include "lib/profile/table.h"

// clang-format off
#define EVIDENCE_COLUMNS(X) \
    X(TEXT, file, SAME, "", "The file, directory or mount concerned.") \
    X(TEXT, launch, SAME, "", "The launch.") \
    X(RANK, rank, SAME, "", "The rank.") \
    X(NODE, node, SAME, "", "The node.") \
    X(TEXT, peer, SAME, "", "The peer.") \
    X(INT, count, SAME, "", "How many calls, files or events.") \
    X(INT, bytes, SAME, "B", "How many bytes.")

#define FINDING_COLUMNS(X) \
    X(TEXT, id, KEY, "", "The rule.") \
    X(CHOICE, severity, MAX, "info|warning|critical", "How much it matters.") \
    X(REAL, seconds_lost, MAX, "s", "How much sooner the job would end if the advice were followed.") \
    X(REAL, core_seconds_freed, MAX, "s", "What advice that only frees CPUs would give back.") \
    X(BOOL, ongoing, MAX, "", "It holds up the running job at this moment, and so comes first.") \
    X(TIME, as_of, MIN, "s", "While the job runs, when it was judged, if before job.updated.") \
    X(REAL, idle_s, MAX, "s", \
      "Those core-seconds over all cores, in time that no finding claims; it orders such findings.") \
    X(TEXT, message, SAME, "", "What happened.") \
    X(TEXT, advice, SAME, "", "What to do.") \
    X(WORDS, options, SUM, "", "The advice as Slurm options or variables; none for a change of code.") \
    X(NESTED, evidence, evidence, "", "Where it was seen.")
// clang-format on

DECLARE_RECORD(evidence, EVIDENCE_COLUMNS);
DECLARE_ROW(finding_row, FINDING_COLUMNS);

#define FINDING_TABLES(X) X(findings, finding_row)
