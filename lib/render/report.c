#include "lib/render/report.h"

#include "lib/util/text.h"
#include "lib/util/units.h"

void render_brief(const struct profile *profile, struct buffer *out)
{
    const struct counters *totals = &profile->totals.counters;

    buffer_printf(
        out, "dcprof: %s, %s of CPU, %s sent over TCP, %s read, %s written\n",
        units_us(profile_duration_us(profile)).text, units_us(counters_cpu_us(totals)).text,
        units_bytes(totals->net.tcp_tx_bytes).text, units_bytes(totals->usage.read_bytes).text,
        units_bytes(totals->usage.write_bytes).text);
    TABLE_FOR_EACH (const struct finding_row, finding, &profile->findings) {
        buffer_puts(out, "  ");
        text_append_printable(out, finding->message ? finding->message : "", true);
        buffer_puts(out, "\n");
    }
}
