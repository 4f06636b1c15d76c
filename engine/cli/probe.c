#include "cli/probe.h"

#define MAX_BYTES ((size_t)256 << 10)

/* It ends the transfer once it has enough: that much, or the first event of a stream. */
static size_t take(char *bytes, size_t size, size_t count, void *context)
{
    struct buf *into = context;
    buf_add(into, (struct str){bytes, size * count});
    struct str all = buf_str(into);
    bool has_event = str_find(all, STR("data: {")) && str_ends(all, "\n\n");
    return has_event || all.len > MAX_BYTES ? CURL_WRITEFUNC_ERROR : size * count;
}

struct probe_answer probe(struct arena *arena, const struct probe_request *request)
{
    struct buf headers = {.arena = arena};
    struct buf body = {.arena = arena};
    char *error = arena_calloc(arena, CURL_ERROR_SIZE, 1);
    CURL *curl = fetch_handle(arena, request->url, PROBE_SECONDS * 1000L, error);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_CONNECT_ONLY, (long)request->only_connects);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, fetch_lines(arena, request->headers));
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, take);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, &headers);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &body);
    if (request->body) {
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request->body);
    }
    if (request->ca_file) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, request->ca_file);
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    }
    struct probe_answer answer = {.url = request->url, .code = curl_easy_perform(curl)};
    if (answer.code != CURLE_OK && answer.code != CURLE_WRITE_ERROR) {
        answer.error = *error ? error : curl_easy_strerror(answer.code);
    }
    long status = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    answer.response =
        (struct fetch_response){(int)status, buf_str(&headers), .body = buf_str(&body)};
    const char *not_json;
    answer.json = json_parse(arena, answer.response.body, &not_json);
    return answer;
}

const char *probe_proxy_address(struct arena *arena, const char *proxy)
{
    CURLU *url = curl_url();
    char *host = NULL;
    char *port = NULL;
    const char *address = NULL;
    if (curl_url_set(url, CURLUPART_URL, proxy, 0) == CURLUE_OK &&
        curl_url_get(url, CURLUPART_HOST, &host, 0) == CURLUE_OK) {
        bool is_tls = str_is_nocase(str_head(str_from(proxy), strlen("https")), "https");
        const char *usual_port = is_tls ? "443" : "1080";
        curl_url_get(url, CURLUPART_PORT, &port, 0);
        address =
            arena_printf(arena, "http%s://%s:%s", is_tls ? "s" : "", host, port ? port : usual_port)
                .ptr;
    }
    curl_free(host);
    curl_free(port);
    curl_url_cleanup(url);
    return address;
}
