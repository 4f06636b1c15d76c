#include "check.h"
#include "cli/sections.h"
#include "net/climb.h"
#include "net/freshness.h"
#include "net/guard.h"

#include <netinet/in.h>
#include <openssl/ssl.h>
#include <pthread.h>
#include <unistd.h>

static bool permits(const char *allowed, const char *host, struct str address)
{
    struct address_range range;
    assert_true(address_range_parse(address, &range));
    return guard_permits(str_from(allowed), str_from(host), &range.first);
}

static void assert_verdicts(struct str addresses, bool expected)
{
    while (addresses.len) {
        struct str address = str_cut(&addresses, ' ');
        bool is_ipv4 = !memchr(address.ptr, ':', address.len);
        static const char *const prefixes[] = {"", "::ffff:", "64:ff9b::"};
        for (size_t i = 0; i < (is_ipv4 ? COUNT_OF(prefixes) : 1); i++) {
            struct str spelled = arena_printf(arena, "%s%.*s", prefixes[i], STR_FMT(address));
            if (permits("", "app.example", spelled) != expected) {
                fail_msg("wrong for %s", spelled.ptr);
            }
        }
    }
}

TEST(special_addresses_are_refused_in_every_form)
{
    assert_verdicts(STR("0.0.0.0 0.255.255.255 10.0.0.0 10.255.255.255 100.64.0.0 100.127.255.255 "
                        "127.0.0.1 127.255.255.255 168.63.129.16 169.254.169.254 172.16.0.0 "
                        "172.31.255.255 192.0.0.192 192.0.2.1 192.88.99.1 192.168.0.1 198.18.0.0 "
                        "198.19.255.255 198.51.100.1 203.0.113.1 224.0.0.1 240.0.0.1 "
                        "255.255.255.255 :: ::1 ::10.0.0.1 ::ffff:0:10.0.0.1 64:ff9b:1::1 100::1 "
                        "2001::1 2001:1ff::1 2001:db8::1 2002:a00:1::1 3fff::1 5f00::1 fc00::1 "
                        "fd00:ec2::254 fe80::1 fec0::1 ff02::1"),
                    false);
}

TEST(their_neighbours_are_public)
{
    assert_verdicts(STR("1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 128.0.0.0 "
                        "169.253.255.255 172.15.255.255 172.32.0.0 192.169.0.0 198.20.0.0 "
                        "223.255.255.255 2001:200::1 2003::1 2a00::1"),
                    true);
}

TEST(an_operator_allows_names_and_ranges)
{
    const char *allowed = "id.internal 10.1.0.0/17 fd00:1::/32 192.168.0.7";
    assert_true(permits(allowed, "id.internal", STR("172.16.0.1")));
    assert_true(permits(allowed, "app.example", STR("10.1.127.255")));
    assert_true(permits(allowed, "app.example", STR("fd00:1:2::3")));
    assert_true(permits(allowed, "app.example", STR("::ffff:192.168.0.7")));
    assert_false(permits(allowed, "x.id.internal", STR("172.16.0.1")));
    assert_false(permits(allowed, "app.example", STR("10.1.128.0")));
    assert_false(permits(allowed, "app.example", STR("192.168.0.8")));
    assert_false(permits("::/0", "app.example", STR("10.0.0.1")));
}

TEST(outbound_settings_are_checked)
{
    struct config config;
    const char *const start = "[database]\nurl = x\n[outbound]\n";
    struct str text =
        arena_printf(arena, "%sallow_client_keys = ID.Internal,\t10.0.0.0/8 ::1", start);
    assert_null(config_parse(arena, "a.conf", text, section_kinds, &config));
    assert_str(config.outbound.allowed[OUTBOUND_CLIENT_KEYS], "id.internal 10.0.0.0/8 ::1");
    assert_int_equal(config.outbound.allowed[OUTBOUND_CLIENT_DOCUMENTS].len, 0);

    static const char *const wrong[] = {
        "allow_client_keys = 10.0.0.0/33", "allow_client_keys = 10.0.0.0/",
        "allow_client_keys = 10.0.0",      "allow_client_keys = *.internal",
        "allow_client_keys = host:8443",   "allow_client_documents = https://host",
        "proxy = socks5://u:hunter2@host", "ca_bundle = no-such-file.pem",
    };
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        const char *problem = config_parse(
            arena, "a.conf", arena_printf(arena, "%s%s", start, wrong[i]), section_kinds, &config);
        assert_true(str_starts(str_from(problem), "a.conf:4: ") && !strstr(problem, "hunter2"));
    }
}

TEST(freshness_follows_the_headers)
{
    static const struct {
        const char *headers;
        int64_t seconds;
    } cases[] = {
        {"ETag: x\r\n", 777},
        {"CACHE-CONTROL: public,Max-Age=\"300\"\r\nAge: 100\r\n", 200},
        {"cache-control: max-age=300\r\ncache-control: no-cache\r\n", 0},
        {"cache-control: s-maxage=5, max-age=300\r\nexpires: 0\r\n", 300},
        {"cache-control: max-age=soon\r\n", 0},
        {"Date: Fri, 01 Jan 2021 00:00:00 GMT\r\nExpires: Fri, 01 Jan 2021 00:10:00 GMT\r\n", 600},
        {"Expires: -1\r\n", 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct fetch_response response = {.headers = str_from(cases[i].headers)};
        assert_int_equal(freshness_left(arena, &response, 777), cases[i].seconds);
    }
}

struct echo {
    int listener;
    SSL_CTX *tls;
};

/* Answers one request, which ends in "end", with that request. */
static void *echo_once(void *context)
{
    struct echo *echo = context;
    SSL *tls = SSL_new(echo->tls);
    int peer = accept4(echo->listener, NULL, NULL, SOCK_CLOEXEC);
    struct buf answer = {0};
    buf_puts(&answer, "HTTP/1.1 201 Created\r\nConnection: close\r\n\r\n");
    int got = SSL_set_fd(tls, peer) && SSL_accept(tls) == 1;
    while (got > 0 && !str_ends(buf_str(&answer), "end")) {
        got = SSL_read(tls, buf_reserve(&answer, 1024), 1024);
        answer.len += got > 0 ? (size_t)got : 0;
    }
    SSL_write(tls, answer.ptr, (int)answer.len);
    SSL_shutdown(tls);
    SSL_free(tls);
    buf_free(&answer);
    close(peer);
    return NULL;
}

static SSL_CTX *self_signed(FILE *certificate_file)
{
    EVP_PKEY *key = EVP_EC_gen("P-256");
    X509 *certificate = X509_new();
    X509_NAME *name = X509_get_subject_name(certificate);
    X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC, (const uint8_t *)"127.0.0.1", -1, -1, 0);
    X509_set_issuer_name(certificate, name);
    X509_gmtime_adj(X509_getm_notBefore(certificate), -60);
    X509_gmtime_adj(X509_getm_notAfter(certificate), 3600);
    X509_set_pubkey(certificate, key);
    X509_sign(certificate, key, EVP_sha256());
    PEM_write_X509(certificate_file, certificate);
    fflush(certificate_file);
    SSL_CTX *tls = SSL_CTX_new(TLS_server_method());
    SSL_CTX_use_cert_and_key(tls, certificate, key, NULL, 1);
    X509_free(certificate);
    EVP_PKEY_free(key);
    return tls;
}

TEST(a_request_has_its_method_headers_and_body)
{
    FILE *bundle = tmpfile();
    struct echo echo = {socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), self_signed(bundle)};
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    pthread_t thread = 0;
    assert_false(bind(echo.listener, (struct sockaddr *)&address, size) ||
                 listen(echo.listener, 1) ||
                 getsockname(echo.listener, (struct sockaddr *)&address, &size) ||
                 pthread_create(&thread, NULL, echo_once, &echo));

    struct outbound_config config = {
        .ca_bundle = arena_printf(arena, "/proc/self/fd/%d", fileno(bundle)).ptr,
        .allowed[OUTBOUND_CLIENT_KEYS] = STR("127.0.0.1"),
    };
    struct fetch_request request = {
        .purpose = OUTBOUND_CLIENT_KEYS,
        .url = arena_printf(arena, "https://127.0.0.1:%d/a?b", ntohs(address.sin_port)),
        .method = "PUT",
        .headers = (const char *const[]){"Content-Type: text/plain", NULL},
        .body = STR("a\0b end"),
        .timeout_ms = 20000,
        .max_bytes = 4096,
    };
    struct fetch_response response;
    assert_null(fetch(arena, &config, &request, &response));
    assert_int_equal(response.status, 201);
    assert_true(str_starts(response.body, "PUT /a?b HTTP/1.1\r\n"));
    assert_non_null(str_find(response.body, STR("\r\nContent-Type: text/plain\r\n")));
    assert_non_null(str_find(response.body, STR("\r\n\r\na\0b end")));

    pthread_join(thread, NULL);
    SSL_CTX_free(echo.tls);
    close(echo.listener);
    fclose(bundle);
}

TEST(no_reading_of_a_path_climbs)
{
    struct str climbing =
        STR("/a/../b /a/.. /a/./b /a/%2e%2E/b /a/..%2fb /a/x%2F..%2F..%2Fb "
            "/a/..%5cb /a\\..\\b /a/..;x/b /a/..%3B/b /a/%252e%252e%252fb "
            "/a/%%32%65%25252e/b /a/..%20/b /a/.%09./b /a/.../b /a/..%3F /a/b%00.md");
    while (climbing.len) {
        struct str path = str_cut(&climbing, ' ');
        if (!path_may_climb(path)) {
            fail_msg("%.*s passed", STR_FMT(path));
        }
    }
    struct str staying = STR("/ /a//b /a/.well-known /a/v1..v2 /a/%5B...slug%5D /a/100%25 /a/% "
                             "/a/@scope%2Fname /a/b;v=1 /a/b?up=/../");
    while (staying.len) {
        struct str path = str_cut(&staying, ' ');
        if (path_may_climb(path)) {
            fail_msg("%.*s was refused", STR_FMT(path));
        }
    }
}

RUN(CASE(no_reading_of_a_path_climbs), CASE(special_addresses_are_refused_in_every_form),
    CASE(their_neighbours_are_public), CASE(an_operator_allows_names_and_ranges),
    CASE(outbound_settings_are_checked), CASE(freshness_follows_the_headers),
    CASE(a_request_has_its_method_headers_and_body))
