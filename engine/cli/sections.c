#include "cli/sections.h"

#include "files/roots.h"
#include "gate/approvals.h"
#include "gate/meter.h"
#include "identity/provider.h"
#include "issuers/issuer.h"
#include "runs/chat.h"
#include "scim/directory.h"
#include "semantic/embeddings.h"
#include "skills/remote.h"
#include "sources/settings.h"
#include "sqltools/sqltools.h"
#include "upstream/upstream.h"

/* The kind for [NAME] is called NAME_section. */
const struct section_kind *const section_kinds[] = {
    &sql_section,       &approvals_section,  &chat_section,
    &directory_section, &provider_section,   &sign_in_section,
    &files_section,     &sources_section,    &skills_section,
    &issuer_section,    &embeddings_section, &class_section,
    &plan_section,      &upstream_section,   NULL,
};

const char *sections_load(struct arena *arena, const char *path, struct config *config)
{
    const char *problem = config_load(arena, path, section_kinds, config);
    return problem ? problem : upstreams_check_processes(arena, config);
}
