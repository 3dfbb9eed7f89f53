/*
 * Says which event a record belongs to and when it happened, and checks that it is whole. It runs
 * ahead of the header, on the reading thread, so it keeps its own index of the events.
 */
#pragma once

#include "data/header.h"
#include "data/sample.h"

struct catalog {
    GPtrArray *types;
    struct table by_id;
};

void catalog_init(struct catalog *catalog, const struct header *header);

/* Frees the types that never reached the header. */
void catalog_clear(struct catalog *catalog);

/* Sets the record's type and time. An ATTR record gets the type that it announces. */
bool catalog_identify(struct catalog *catalog, struct record *record);

/* All the events of a recording keep the id in the same place, so the first one can find it. */
static inline const struct event_type *catalog_find_type(const struct catalog *catalog,
                                                         struct record *record)
{
    const struct event_type *first = catalog->types->pdata[0];
    size_t id_needs = record->kind == RECORD_SAMPLE ? first->in_sample.id : first->in_trailer.id;
    uint64_t id;

    record->type = first;
    if (catalog->types->len == 1 || record->size < id_needs + 8 || !record_id(record, &id) || !id)
        return first;
    return table_get(&catalog->by_id, id);
}

/* catalog_identify() for a record that is known to be a sample. */
static inline bool catalog_identify_sample(const struct catalog *catalog, struct record *record)
{
    record->type = catalog->types->len ? catalog_find_type(catalog, record) : NULL;
    if (!record->type || !sample_is_whole(record))
        return false;
    record_read_time(record);
    return true;
}
