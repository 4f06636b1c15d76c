/* GitHub's REST API, for one repository. False, NULL and absent mean that the errand has stopped.
 */
#pragma once

#include "sources/errand.h"
#include "sources/source.h"

#define GITHUB_JSON "application/vnd.github+json"

/* The repository's address in the API, then `endpoint`, then `path` percent-encoded. */
struct buf github_url(struct errand *errand, const struct source *source, const char *endpoint,
                      struct str path);
/* A POST if `body` is present. It follows redirects, and stops on any answer but a success. */
const struct exchange *github_send(struct errand *errand, const struct source *source,
                                   struct str url, const char *accept, struct str body);
/* An object or an array. It takes NULL. */
struct json *github_json(struct errand *errand, const struct exchange *exchange);
/* The address of a list's next page. Absent on the last. */
struct str github_next_page(struct errand *errand, const struct exchange *exchange);

struct json *github_about(struct errand *errand, const struct source *source);
/* After an answer from the API. */
bool github_is_enterprise(const struct errand *errand);
/* True unless that answer says otherwise. On Enterprise Server, always. */
bool github_is_private(const struct errand *errand, const struct json *about);
/* The id of the commit that the source's ref names now. */
struct str github_commit(struct errand *errand, const struct source *source);
/* A file's or folder's object. `path` is from the top of the repository. */
struct json *github_contents(struct errand *errand, const struct source *source, struct str path);
struct str github_blob(struct errand *errand, const struct source *source, struct str id);
/* The same for a blob at a known path, sparing the small allowance of a source with no token. */
struct str github_file(struct errand *errand, const struct source *source, struct str path,
                       struct str id);
/* A tree's entries. Asked for all depths, it gives one level instead if GitHub cannot list them. */
struct json *github_tree(struct errand *errand, const struct source *source, struct str id,
                         bool *is_deep);
