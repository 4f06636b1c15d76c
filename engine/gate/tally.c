#include "gate/tally.h"

#include "gate/registry.h"

#include <inttypes.h>

/* In the order in which they first came. The last takes those for which there is no room. */
static const char *outcomes[TALLY_OUTCOMES] = {"ok", [TALLY_OUTCOMES - 1] = "other"};
static struct tally unknown_tools;

void tally_add(const struct tool *tool, const char *outcome, int64_t duration_us)
{
    size_t i = 0;
    while (i < TALLY_OUTCOMES - 1 && outcomes[i] && strcmp(outcomes[i], outcome) != 0) {
        i++;
    }
    if (!outcomes[i]) {
        outcomes[i] = outcome;
    }
    struct tally *tally = tool ? tool->tally : &unknown_tools;
    tally->calls[i]++;
    histogram_add(&tally->durations, duration_us);
}

static void write_calls(struct buf *out, struct str tool, const struct tally *tally)
{
    for (size_t i = 0; i < TALLY_OUTCOMES; i++) {
        if (i == 0 || tally->calls[i]) {
            buf_printf(out, "mcp_calls_total{tool=\"%.*s\",outcome=\"%s\"} %" PRId64 "\n",
                       STR_FMT(tool), outcomes[i], tally->calls[i]);
        }
    }
}

void tally_write_metrics(struct buf *out)
{
    metrics_declare(out, "mcp_calls_total", "counter", "Tool calls, by tool and outcome.");
    for (const struct tool *tool = registry_first(); tool; tool = tool->next) {
        write_calls(out, tool->name, tool->tally);
    }
    write_calls(out, STR("(unknown)"), &unknown_tools);

    const char *name = "mcp_call_duration_seconds";
    metrics_declare(out, name, "histogram", "From taking a call to committing its ledger row.");
    for (const struct tool *tool = registry_first(); tool; tool = tool->next) {
        struct str label = arena_printf(out->arena, "tool=\"%.*s\"", STR_FMT(tool->name));
        metrics_histogram(out, name, label.ptr, &tool->tally->durations);
    }
}
