#include "link/revoked.h"

/* Ids are random, so any of their bytes serve as a hash. */
static size_t slot_of(struct uuid subject)
{
    return (size_t)(subject.bytes[14] << 8 | subject.bytes[15]) % REVOKED_SLOTS;
}

void revoked_apply(struct revoked *table, const struct wire_lease *lease)
{
    if (table->epoch != lease->epoch || table->counter < lease->since) {
        memset(table->last, 0, sizeof table->last);
        table->epoch = lease->epoch;
        table->counter = table->floor = lease->counter;
    }
    if (table->counter >= lease->counter) {
        return;
    }
    for (size_t offset = 0; offset < lease->subjects.len; offset += sizeof(struct uuid)) {
        struct uuid subject;
        memcpy(&subject, lease->subjects.ptr + offset, sizeof subject);
        *(uuid_is_nil(subject) ? &table->floor : &table->last[slot_of(subject)]) = lease->counter;
    }
    table->counter = lease->counter;
}

bool revoked_spares(const struct revoked *table, uint64_t epoch, uint64_t counter,
                    struct uuid subject)
{
    return epoch == table->epoch && counter >= table->floor &&
           counter >= table->last[slot_of(subject)];
}

bool revoked_spares_authority(const struct revoked *table, uint64_t epoch, uint64_t counter,
                              const struct wire_authority *authority)
{
    return revoked_spares(table, epoch, counter, authority->grant) &&
           revoked_spares(table, epoch, counter, authority->user) &&
           revoked_spares(table, epoch, counter, authority->app);
}
