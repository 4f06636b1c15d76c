#include "mcp/route.h"

#include "mcp/relay.h"
#include "mcp/resources.h"
#include "mcp/uri.h"
#include "skills/catalogue.h"

#include <stdio.h>

const struct reach *route_from(const struct reach *reach)
{
    while (reach && !upstream_of(reach->toolset)) {
        reach = reach->next;
    }
    return reach;
}

unsigned route_offers(const struct caller *caller)
{
    unsigned offers = 0;
    EACH_UPSTREAM (reach, caller) {
        offers |= upstream_offers(upstream_of(reach->toolset));
    }
    return offers;
}

bool route_allows(const struct caller *caller, const struct reach *reach, const char *method,
                  enum offer offer)
{
    char name[SECTION_NAME_BYTES + sizeof ":resources/templates/list"];
    (void)snprintf(name, sizeof name, "%s:%s", reach->toolset->name, method);
    const struct tool *tool = registry_find(str_from(name));
    return (upstream_offers(upstream_of(reach->toolset)) & offer) && tool &&
           gate_lists(caller, tool);
}

static bool is_candidate(const struct reach *reach, struct str uri, bool is_claimed)
{
    const struct upstream *upstream = upstream_of(reach->toolset);
    return is_claimed ? upstream_claims_uri(upstream, uri)
                      : upstream_offers(upstream) & OFFERS_RESOURCES;
}

static bool spans_workspaces(const struct caller *caller)
{
    EACH_UPSTREAM (reach, caller) {
        if (!str_eq(reach->toolset->workspace, route_from(caller->reach)->toolset->workspace)) {
            return true;
        }
    }
    return false;
}

/*
 * A URI is shown to one workspace's upstreams and ledger alone: the one that lists the likest.
 * Absent if that could be either of two.
 */
static struct str home_of(const struct caller *caller, struct str uri, bool is_claimed)
{
    const struct reach *best = NULL;
    bool is_tied = false;
    EACH_UPSTREAM (reach, caller) {
        if (!is_candidate(reach, uri, is_claimed)) {
            continue;
        }
        best = best ? best : reach;
        if (reach == best || !spans_workspaces(caller)) {
            continue;
        }
        size_t ours = upstream_likeness(upstream_of(reach->toolset), uri);
        size_t theirs = upstream_likeness(upstream_of(best->toolset), uri);
        if (ours > theirs) {
            best = reach;
            is_tied = false;
        }
        /* Where both list this very URI, it tells neither anything. */
        is_tied |= ours == theirs && ours <= uri.len &&
                   !str_eq(reach->toolset->workspace, best->toolset->workspace);
    }
    return best && !is_tied ? best->toolset->workspace : STR_NONE;
}

const struct reach *route_uri(const struct caller *caller, const struct reach *after,
                              struct str uri)
{
    if (!route_from(caller->reach) ||
        (str_starts(uri, URI_SCHEME) && resources_are_offered(caller))) {
        return NULL;
    }
    bool is_claimed = false;
    EACH_UPSTREAM (reach, caller) {
        is_claimed |= upstream_claims_uri(upstream_of(reach->toolset), uri);
    }
    struct str home = home_of(caller, uri, is_claimed);
    const struct reach *reach = route_from(after ? after->next : caller->reach);
    while (reach &&
           !(str_eq(reach->toolset->workspace, home) && is_candidate(reach, uri, is_claimed))) {
        reach = route_from(reach->next);
    }
    return reach;
}

/* Whoever asks for an audit skill counts on its audit mode, so no upstream may stand in for one. */
static bool is_our_prompt(const struct caller *caller, struct str name)
{
    bool is_own = caller->endpoint->is_pinned ? str_starts(name, "skills/")
                                              : str_find(name, STR(":skills/")) != NULL;
    return (is_own || entry_is_built_in(ENTRY_SKILL, name)) && skills_are_offered(caller);
}

/* One that lists the prompt comes first; among the others, the longest prefix. */
const struct reach *route_prompt(const struct caller *caller, struct str *name)
{
    if (is_our_prompt(caller, *name)) {
        return NULL;
    }
    const struct reach *best = NULL;
    size_t best_len = 0;
    EACH_UPSTREAM (reach, caller) {
        const struct upstream *upstream = upstream_of(reach->toolset);
        struct str prefix = added_of(reach->toolset)->options->prefix;
        if (!(upstream_offers(upstream) & OFFERS_PROMPTS) ||
            !str_eq(str_head(*name, prefix.len), prefix)) {
            continue;
        }
        bool is_claimed = upstream_claims_prompt(upstream, str_skip(*name, prefix.len));
        if (is_claimed || !best || prefix.len > best_len) {
            best = reach;
            best_len = prefix.len;
        }
        if (is_claimed) {
            break;
        }
    }
    *name = str_skip(*name, best_len);
    return best;
}
