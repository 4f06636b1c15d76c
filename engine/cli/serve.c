/* The life of an engine's process: its limits, its socket and its signals. */
#include "cli/serve.h"

#include "base/log.h"
#include "cli/parts.h"
#include "cli/processes.h"
#include "cli/reload.h"
#include "link/server.h"

#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>
#include <uv.h>

#define STOP_DEADLINE_S 60

static void on_signal(uv_signal_t *handle, int number)
{
    (void)handle;
    if (number == SIGHUP) {
        reload();
    } else if (link_is_listening()) {
        log_info("stopping");
        /* Being killed loses nothing that was answered, so it is better than never stopping. */
        alarm(STOP_DEADLINE_S);
        link_stop_listening();
    }
}

static void run_until_drained(uv_loop_t *loop, const struct config *config)
{
    static const int numbers[] = {SIGTERM, SIGINT, SIGHUP};
    static uv_signal_t signals[COUNT_OF(numbers)];
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        uv_signal_init(loop, &signals[i]);
        uv_signal_start(&signals[i], on_signal, numbers[i]);
        uv_unref((uv_handle_t *)&signals[i]);
    }
    sigset_t none;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, NULL);
    log_info("listening on %s", config->socket);
    while (link_is_listening() || link_open_requests() || link_is_handing_over()) {
        uv_run(loop, UV_RUN_ONCE);
    }
}

static int run_engine(void)
{
    const struct config *config = config_now();
    struct arena *arena = arena_new();
    uv_loop_t *loop = uv_default_loop();
    bool ok = parts_check_database(arena, config->database_url);
    if (ok) {
        ok = parts_start(loop, arena, config) && (config->processes > 1 || link_bind(config));
        if (ok) {
            parts_listen(loop);
            run_until_drained(loop, config);
        }
        parts_stop();
        uv_run(loop, UV_RUN_DEFAULT);
    }
    reload_forget();
    arena_free(arena);
    return ok ? 0 : 1;
}

int serve(const struct config *config)
{
    /* Each turn frees the memory of many requests; handing it back each time costs page faults. */
    mallopt(M_TRIM_THRESHOLD, 2 << 20);
    mallopt(M_MMAP_THRESHOLD, 1 << 20);
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
    /* Each waiting fetch holds a socket, and the usual soft limit is 1,024. */
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    /* Several processes must inherit the socket. One alone makes it only once it is ready. */
    return config->processes == 1 || link_bind(config)
               ? processes_run(config->processes, run_engine)
               : 1;
}
