#include "base/metrics.h"

#include <inttypes.h>

static const int64_t bounds_us[HISTOGRAM_BOUNDS] = {250,    500,     1000,    2500,    5000,
                                                    10000,  25000,   50000,   100000,  250000,
                                                    500000, 1000000, 2500000, 5000000, 10000000};

void histogram_add(struct histogram *histogram, int64_t duration_us)
{
    size_t i = 0;
    while (i < HISTOGRAM_BOUNDS && duration_us > bounds_us[i]) {
        i++;
    }
    histogram->buckets[i]++;
    histogram->sum_us += duration_us;
}

void metrics_declare(struct buf *out, const char *name, const char *type, const char *help)
{
    buf_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

void metrics_single(struct buf *out, const char *name, const char *type, const char *help,
                    int64_t value)
{
    metrics_declare(out, name, type, help);
    buf_printf(out, "%s %" PRId64 "\n", name, value);
}

void metrics_histogram(struct buf *out, const char *name, const char *label,
                       const struct histogram *histogram)
{
    int64_t count = 0;
    for (size_t i = 0; i <= HISTOGRAM_BOUNDS; i++) {
        count += histogram->buckets[i];
        const char *bound = i < HISTOGRAM_BOUNDS
                                ? arena_printf(out->arena, "%g", (double)bounds_us[i] / 1e6).ptr
                                : "+Inf";
        buf_printf(out, "%s_bucket{%s%sle=\"%s\"} %" PRId64 "\n", name, label, *label ? "," : "",
                   bound, count);
    }
    const char *labels = *label ? arena_printf(out->arena, "{%s}", label).ptr : "";
    buf_printf(out, "%s_sum%s %.6f\n", name, labels, (double)histogram->sum_us / 1e6);
    buf_printf(out, "%s_count%s %" PRId64 "\n", name, labels, count);
}
