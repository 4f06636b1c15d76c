/* A second connection folds and merges while a large load writes, so each has a core. */
#include "base/log.h"
#include "search/maintain.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#define POLL_US 100000
#define NAP_US 2000
#define EARLY_STEPS 2

struct search_load {
    struct db db;
    struct uuid collection;
    pthread_t thread;
    atomic_bool is_over;
    int steps;
};

/* The first folds are small, so that a short load does not leave all its folding to the end. */
static enum upkeep upkeep_of(const struct search_load *load, bool is_last)
{
    return is_last ? UPKEEP_LOAD_END : load->steps < EARLY_STEPS ? UPKEEP_LOAD_START : UPKEEP_LOAD;
}

static void catch_up(struct search_load *load, bool is_last)
{
    while (upkeep_step(&load->db, load->collection, upkeep_of(load, is_last))) {
        load->steps++;
    }
}

static void *follow(void *context)
{
    struct search_load *load = context;
    struct arena *arena = arena_new();
    db_use(&load->db, arena);
    db_query(&load->db, "SELECT pg_advisory_lock_shared(" LOAD_LOCK ")", db_uuid(load->collection));
    while (!load->is_over) {
        catch_up(load, false);
        for (int waited = 0; waited < POLL_US && !load->is_over; waited += NAP_US) {
            usleep(NAP_US);
        }
    }
    catch_up(load, true);
    if (load->db.failure) {
        log_warn("searches will miss some pages until the engine has indexed them: %s",
                 load->db.message);
    }
    db_close(&load->db);
    arena_free(arena);
    return NULL;
}

struct search_load *search_load_begin(const char *database_url, struct uuid collection)
{
    struct search_load *load = must_calloc(sizeof *load);
    load->db.url = database_url;
    load->collection = collection;
    if (pthread_create(&load->thread, NULL, follow, load) != 0) {
        abort();
    }
    return load;
}

void search_load_flush(struct search_load *load)
{
    load->is_over = true;
}

void search_load_end(struct search_load *load)
{
    search_load_flush(load);
    pthread_join(load->thread, NULL);
    free(load);
}
