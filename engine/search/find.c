#include "search/query.h"

struct search_results search_find(struct db *db, const struct search_request *request)
{
    struct arena *arena = db->arena;
    struct query query = {db,
                          request->collection,
                          weights_new(arena),
                          .terms.terms.arena = arena,
                          .details.arena = arena,
                          .sequence.arena = arena,
                          .phrases.arena = arena};
    query_parse(&query, request->text, request->under);
    struct search_results results = {.is_query_cut = query.is_cut};
    if (term_set_count(&query.terms) == 0) {
        return results;
    }
    /* One snapshot, since a fold or a merge may commit between two of the statements. */
    db_script(db,
              "BEGIN ISOLATION LEVEL REPEATABLE READ; SET LOCAL enable_seqscan = off;"
              " SET LOCAL enable_bitmapscan = off; SET LOCAL plan_cache_mode = force_generic_plan");
    query.census = census_take(&query, &query.terms);
    results.respelled = query_respell(&query);
    if (results.respelled.len) {
        query.census = census_take(&query, &query.terms);
    }
    candidates_rank(&query, candidates_find(&query), request->wanted, &results);
    db_rollback(db);
    return results;
}
