/*
 * The frames that an nginx worker and the engine exchange, and their one codec. The module
 * compiles this too, so it allocates nothing and needs only libc.
 */
#pragma once

#include "base/str.h"
#include "base/uuid.h"

/* Raise it with any change to a frame: a reload keeps the old module code running. */
#define WIRE_VERSION 10
#define WIRE_MAX_BODY ((size_t)8 << 20)
#define WIRE_MAX_FRAME ((size_t)32 << 20)
#define WIRE_MAX_HEADERS 32
#define WIRE_PARTS 16
#define WIRE_MAX_PART ((size_t)128 << 10)
#define WIRE_DIGEST_SIZE 32
#define WIRE_LOGGED_NAME 128 /* bytes of a method's or a tool's name */
#define WIRE_MAX_PLAIN_PATH 1024
/* Below an mcp_api prefix, the one path that needs no token. */
#define WIRE_OPENAPI_PATH "openapi.json"
/* Below the prefix of mcp_oauth. */
#define WIRE_SCIM_PATH "scim/v2/"
/* A site's sign-in pages are below this and its workspace; its pass is this cookie and the same. */
#define WIRE_SITE_PATH "/_mcp_site/"
#define WIRE_SITE_COOKIE "site_"
#define WIRE_MAX_VIEW_PATH 512
/* The engine sends a LEASE at least this often, even while it has none to give. */
#define WIRE_HEARTBEAT_MS 500

enum wire_type {
    WIRE_HELLO = 1, /* first, both ways; its layout never changes */
    WIRE_ENDPOINT,  /* to the engine: one a location, with ids 0, 1, 2... */
    WIRE_ACK,       /* to the engine: after the last ENDPOINT, then after each LEASE */
    WIRE_LEASE,     /* to the worker */
    WIRE_LOOKUP,    /* to the engine */
    WIRE_PRINCIPAL, /* to the worker, with the id of its LOOKUP, VERIFY, ACCESS or READER */
    WIRE_REQUEST,   /* to the engine */
    WIRE_CANCEL,    /* to the engine, with the id of a REQUEST whose client has gone */
    WIRE_RESPONSE,  /* to the worker, with the id of its REQUEST */
    WIRE_DATA,      /* to the worker: more of a RESPONSE */
    WIRE_ACCESS,    /* to the engine */
    WIRE_CHARGE,    /* to the worker, with the id of a REQUEST that is a batch */
    WIRE_TAKEN,     /* to the engine: one piece of a streamed RESPONSE has gone to the client */
    WIRE_DRAIN,     /* to the engine: the worker is quitting, so end the streams that never would */
    WIRE_HAND_OVER, /* to the worker: keep new calls for the next engine; back: no call follows */
    WIRE_METRICS,   /* to the engine, which answers with one DATA of Prometheus text */
    WIRE_VERIFY,    /* to the engine: a LOOKUP of a token that is not ours */
    WIRE_READER,    /* to the engine: may this reader see a site? */
    WIRE_VIEWS,     /* to the engine, after a LEASE */
    WIRE_PART,      /* to the worker: bytes to keep in a slot, for later RESPONSEs */
};

struct wire_hello {
    uint32_t version;
};

enum wire_surface {
    WIRE_SURFACE_MCP,
    WIRE_SURFACE_OAUTH,
    WIRE_SURFACE_CONSOLE,
    WIRE_SURFACE_API,
    WIRE_SURFACE_PROTECTED, /* a location under mcp_auth, which nginx serves itself */
    WIRE_SURFACE_SITE,      /* the sign-in pages of mcp_site */
};

/* Whether its endpoints are audiences of tokens. The others serve pages. */
static inline bool wire_is_resource(uint8_t surface)
{
    return surface != WIRE_SURFACE_OAUTH && surface != WIRE_SURFACE_CONSOLE &&
           surface != WIRE_SURFACE_SITE;
}

static inline struct str wire_without_slash(struct str url)
{
    return str_head(url, url.len - str_ends(url, "/"));
}

/* Whether a token for `audience` is one for `url`. A prefix may be written with its slash. */
static inline bool wire_is_audience(uint8_t surface, struct str url, struct str audience)
{
    return surface == WIRE_SURFACE_MCP
               ? str_eq(url, audience)
               : str_eq(wire_without_slash(url), wire_without_slash(audience));
}

/* Whether a path can be that of a regex location's resource: it has only one spelling. */
bool wire_is_plain_path(struct str path);

/* Whether an issuer's `scope_prefix` goes before a scope. OpenID Connect's own have none. */
static inline bool wire_takes_prefix(struct str scope)
{
    return !str_is(scope, "openid") && !str_is(scope, "profile") && !str_is(scope, "email") &&
           !str_is(scope, "offline_access");
}

struct wire_endpoint {
    uint8_t surface;
    bool audit_mode;
    bool step_up;
    bool is_pinned;
    bool is_anonymous;
    /* Of a regex location, whose `url` is then the origin and a slash; otherwise empty. */
    struct str pattern;
    struct str url;              /* the resource; for pages, the prefix with its closing slash */
    struct str issuer;           /* an origin, with no closing slash */
    struct str toolsets;         /* space-separated; empty for the default ones */
    struct str deny_tools;       /* space-separated */
    struct str default_resource; /* its server's mcp_default_resource; empty if there is none */
    /* What it is pinned to. If that has variables, only a request's own copy has it. */
    struct str workspace;
    struct str trusted_issuer; /* both are from mcp_trust_issuer, and empty without it */
    struct str scope_prefix;
};

struct wire_ack {
    uint64_t epoch; /* of the last LEASE applied; 0 before the first */
    uint64_t counter;
    uint64_t clock_ms; /* the worker's monotonic clock, read before sending */
};

/* The revocations numbered (since, counter], and leave to use the cache once they are applied. */
struct wire_lease {
    uint64_t epoch; /* counters of two epochs do not compare */
    uint64_t since;
    uint64_t counter;
    uint64_t until_ms;      /* on the worker's clock; 0 while the engine has no lease to give */
    struct str subjects;    /* packed UUIDs; the nil one stands for everything */
    bool refuses_documents; /* the setting, for the metadata that nginx serves */
};

struct wire_lookup {
    uint8_t digest[WIRE_DIGEST_SIZE];
};

struct wire_verify {
    uint8_t surface;
    struct str resource;
    struct str issuer; /* the one that the resource trusts */
    struct str token;
};

/* What a token may do. The module keeps it and hands it back with each request. */
struct wire_authority {
    struct uuid grant;
    struct uuid user;
    struct uuid app;
    uint32_t scopes;
    uint8_t best_role; /* the highest that the person holds in a consented workspace, or in the
                          pinned one */
    bool audit_mode;
    bool reaches_share;
};

/* Asks for the role in a workspace, of a token or, with a nil grant, of the public. */
struct wire_access {
    struct wire_authority authority;
    struct str workspace;
};

/*
 * The answer is GOOD or BAD, or BARRED if there is no such workspace. A good one's `scope` is
 * WIRE_SITE_PUBLIC if the site needs no pass.
 */
struct wire_reader {
    struct str workspace;
    struct str pass; /* its digest; empty in the worker's own check on a site */
};

#define WIRE_SITE_PUBLIC "public"

/* In a frame, its path follows it, and neither is aligned. */
struct wire_view {
    int64_t at_ms;       /* since 1970 */
    uint8_t address[16]; /* IPv4 in its mapped form */
    char country[2];     /* upper case, or zeros */
    uint16_t path_len;
} __attribute__((packed));

struct wire_views {
    struct str workspace;
    struct str packed;
};

/* Takes the first view off *packed. False if there is no whole one. */
static inline bool wire_next_view(struct str *packed, struct wire_view *view, struct str *path)
{
    if (packed->len < sizeof *view) {
        return false;
    }
    memcpy(view, packed->ptr, sizeof *view);
    if (view->path_len > WIRE_MAX_VIEW_PATH || view->path_len > packed->len - sizeof *view) {
        return false;
    }
    *path = (struct str){packed->ptr + sizeof *view, view->path_len};
    *packed = str_skip(*packed, sizeof *view + path->len);
    return true;
}

enum wire_verdict {
    WIRE_TOKEN_GOOD,
    WIRE_TOKEN_BAD,
    WIRE_TOKEN_UNCHECKED, /* Postgres could not be asked: 503, and nothing is cached */
    WIRE_TOKEN_PAUSED, /* 403; filled in like a good one, with ttl_ms 0 if it is not to be cached */
    /* 401 for an outside issuer's valid token. `scope` says why, and needs no escaping in JSON. */
    WIRE_TOKEN_BARRED,
};

struct wire_principal {
    uint8_t verdict;
    uint64_t epoch;
    uint64_t counter; /* the last revocation that this answer reflects */
    uint32_t ttl_ms;  /* counted from when the LOOKUP was sent */
    struct wire_authority authority;
    struct uuid workspace; /* in answer to ACCESS; authority.best_role is then the role there */
    struct str resource;   /* the token's audience */
    struct str user;       /* these three are the values of the nginx variables */
    struct str client;
    struct str scope;
};

struct wire_header {
    struct str name;
    struct str value;
};

/* Names are lower case in a request. A header that came twice is listed twice. */
struct wire_headers {
    uint8_t count;
    struct wire_header items[WIRE_MAX_HEADERS];
};

struct wire_request {
    struct uuid id; /* $mcp_request_id */
    uint32_t endpoint;
    struct wire_authority authority; /* zero without a token */
    struct wire_lookup token;        /* so that a stream can be checked again */
    struct str outside_token;        /* the same, of an outside issuer; only for a subscription */
    struct str audience;
    struct str workspace; /* the value of mcp_workspace */
    struct str method;
    struct str path;    /* decoded, below the endpoint's prefix, with no leading slash */
    struct str query;   /* pages only */
    struct str address; /* pages only, for throttling: 4 or 16 bytes, or none */
    struct wire_headers headers;
    struct str body;
};

struct wire_response {
    uint32_t status;
    bool more;             /* DATA frames follow */
    struct str rpc_method; /* $mcp_method and $mcp_tool */
    struct str tool;
    struct wire_headers headers;
    bool has_part; /* `body` goes on with the PART in `slot`, and then with `after_part` */
    uint8_t slot;
    struct str after_part;
    struct str body;
};

struct wire_part {
    uint8_t slot;
    struct str bytes;
};

struct wire_data {
    bool more;
    struct str body;
};

struct wire_charge {
    uint32_t calls; /* beyond the first, which the worker has counted */
};

struct wire_frame {
    uint8_t type;
    uint64_t id;
    union {
        struct wire_hello hello;
        struct wire_endpoint endpoint;
        struct wire_ack ack;
        struct wire_lease lease;
        struct wire_lookup lookup;
        struct wire_verify verify;
        struct wire_principal principal;
        struct wire_request request;
        struct wire_response response;
        struct wire_data data;
        struct wire_access access;
        struct wire_charge charge;
        struct wire_reader reader;
        struct wire_views views;
        struct wire_part part;
    };
};

enum wire_status {
    WIRE_OK,
    WIRE_INCOMPLETE,
    WIRE_MALFORMED, /* drop the link */
};

size_t wire_size(const struct wire_frame *frame);

/*
 * Writes wire_size(frame) bytes. A body is a frame's last bytes; one with a length and a NULL ptr
 * is left for the caller to fill in.
 */
void wire_encode(const struct wire_frame *frame, void *out);

/*
 * Reads the frame at the start of the input; its strings point into the input. *size is the
 * frame's length or, while it is incomplete, how much input is needed to get further.
 */
enum wire_status wire_decode(const void *input, size_t len, struct wire_frame *frame, size_t *size);
