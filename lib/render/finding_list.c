#include "lib/render/finding_list.h"

#include <math.h>
#include <string.h>

#include "lib/findings/findings.h"
#include "lib/render/field.h"
#include "lib/util/text.h"
#include "lib/util/units.h"

enum {
    WITH_ADVICE = 3,
    ON_SCREEN = 5,
    BRIEF_INDENT = 5,
    HOUR_S = 3600,
};

static const struct severity_marker {
    const char *severity;
    const char *sign;
    enum style style;
} markers[] = {
    {"critical", "!!", STYLE_CRITICAL},
    {"warning", "!", STYLE_WARNING},
    {NULL, "i", STYLE_BAR},
};

static const struct severity_marker *marker_of(const struct finding_row *finding)
{
    const struct severity_marker *marker = markers;

    while (marker->severity && !text_equal(marker->severity, finding->severity))
        marker++;
    return marker;
}

static void append_core_time(double seconds, struct buffer *out)
{
    bool in_hours = seconds >= 2 * HOUR_S;
    double amount = fmax(1, round(in_hours ? seconds / HOUR_S : seconds));

    buffer_printf(out, " Could free about %s core-%s%s.", units_count(amount).text,
                  in_hours ? "hour" : "second", units_plural(amount));
}

static void append_cost(const struct profile *profile, const struct finding_row *finding,
                        bool with_share, struct buffer *out)
{
    /* A finding that was judged on a running job's tables covers only the time up to them. */
    int64_t age_us =
        known(finding->as_of_us) ? or_zero(profile->job.updated_us - finding->as_of_us) : 0;
    double wall_s = (double)(profile_duration_us(profile) - age_us) / 1e6;

    if (!(finding->seconds_lost > 0)) {
        if (finding->core_seconds_freed > 0)
            append_core_time(finding->core_seconds_freed, out);
        return;
    }
    buffer_printf(out, " Cost: about %s", units_seconds(finding->seconds_lost).text);
    if (with_share && wall_s > 0)
        buffer_printf(out, ", %s", units_percent(finding->seconds_lost / wall_s).text);
    if (age_us > 0 && wall_s > 0)
        buffer_printf(out, " of its first %s", units_seconds(wall_s).text);
    else if (with_share && wall_s > 0)
        buffer_puts(out, " of the run");
    buffer_puts(out, ".");
}

static void write_evidence(const struct finding_row *finding, struct terminal *terminal)
{
    struct fields fields = fields_of(evidence_columns);
    struct buffer text = {0};

    buffer_printf(&text, "rule %s", finding->id ? finding->id : "unknown");
    for (size_t i = 0; i < fields.count; i++) {
        if (!field_is_null(&fields.items[i], &finding->evidence)) {
            buffer_printf(&text, ", %s ", fields.items[i].name);
            field_append_human(&fields.items[i], &finding->evidence, &text);
        }
    }
    for (size_t i = 0; i < finding->options.count; i++)
        buffer_printf(&text, "%s %s", i ? "" : ", options", finding->options.items[i]);
    terminal_paragraph(terminal, STYLE_PLAIN, "", 3, STYLE_FAINT, text.data);
    buffer_free(&text);
    free(fields.items);
}

static void write_brief(const struct profile *profile, const struct finding_row *finding,
                        struct terminal *terminal)
{
    const char *advice = finding->advice ? finding->advice : "";
    const char *stop = strstr(advice, ". ");
    struct buffer sign = {0}, text = {0};

    buffer_printf(&sign, "  %s", marker_of(finding)->sign);
    buffer_puts(&text, finding->message ? finding->message : "");
    append_cost(profile, finding, false, &text);
    buffer_printf(&text, " %.*s", stop ? (int)(stop - advice) + 1 : (int)strlen(advice), advice);
    terminal_paragraph(terminal, marker_of(finding)->style, sign.data, BRIEF_INDENT, STYLE_PLAIN,
                       text.data);
    buffer_free(&sign);
    buffer_free(&text);
}

static void write_whole(const struct profile *profile, const struct finding_row *finding,
                        bool with_advice, struct terminal *terminal)
{
    const struct severity_marker *marker = marker_of(finding);
    struct buffer text = {0};

    buffer_puts(&text, finding->message ? finding->message : "");
    append_cost(profile, finding, true, &text);
    terminal_paragraph(terminal, marker->style, marker->sign, 3,
                       marker->severity ? STYLE_STRONG : STYLE_PLAIN, text.data);
    if (with_advice && finding->advice)
        terminal_paragraph(terminal, STYLE_PLAIN, "", 3, STYLE_PLAIN, finding->advice);
    buffer_free(&text);
}

void finding_list_write(const struct profile *profile, enum finding_detail detail,
                        struct terminal *terminal)
{
    const struct finding_row *verdict = findings_verdict(profile);
    int limit = detail == FINDINGS_BRIEF    ? WITH_ADVICE
                : detail == FINDINGS_SCREEN ? ON_SCREEN
                                            : INT32_MAX;
    int indent = detail == FINDINGS_BRIEF ? 2 : 0;
    int count = 0;

    if (verdict && verdict->message)
        terminal_paragraph(terminal, STYLE_PLAIN, "", indent, STYLE_PLAIN, verdict->message);
    TABLE_FOR_EACH (const struct finding_row, finding, &profile->findings) {
        if (finding == verdict || ++count > limit)
            continue;
        if (detail == FINDINGS_BRIEF)
            write_brief(profile, finding, terminal);
        else
            write_whole(profile, finding, detail == FINDINGS_FULL || count <= WITH_ADVICE,
                        terminal);
        if (detail == FINDINGS_FULL)
            write_evidence(finding, terminal);
    }
    if (count > limit) {
        struct buffer text = {0};

        buffer_printf(&text, "and %d more: --section findings", count - limit);
        terminal_flush_line(terminal, "", indent ? BRIEF_INDENT : 3, &text);
    }
}
