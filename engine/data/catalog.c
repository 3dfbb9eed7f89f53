#include "data/catalog.h"

#include "data/sideband.h"

static void add_type(struct catalog *catalog, struct event_type *type)
{
    g_ptr_array_add(catalog->types, type);
    event_type_index_ids(type, &catalog->by_id);
}

void catalog_init(struct catalog *catalog, const struct header *header)
{
    *catalog = (struct catalog){.types = g_ptr_array_new()};
    for (size_t i = 0; i < header->types->len; i++)
        add_type(catalog, header->types->pdata[i]);
}

void catalog_clear(struct catalog *catalog)
{
    for (size_t i = 0; i < catalog->types->len; i++) {
        struct event_type *type = catalog->types->pdata[i];

        if (!type->name)
            event_type_free(type);
    }
    g_ptr_array_unref(catalog->types);
    table_clear(&catalog->by_id, NULL);
}

static bool learn_attr(struct catalog *catalog, struct record *record)
{
    struct cursor body = record_body(record), peek = body;
    uint32_t size = cursor_take(&peek, 4) ? cursor_u32(&peek) : 0;
    struct bytes attr = cursor_bytes(&body, MAX(size, PERF_ATTR_SIZE_VER0));

    if (body.overrun || catalog->types->len >= MAX_EVENT_TYPES)
        return false;

    struct event_type *type =
        event_type_new(attr, cursor_words(&body, cursor_left(&body) / 8, 1), record->swap);

    add_type(catalog, type);
    record->type = type;
    return true;
}

static bool identify_sideband(const struct catalog *catalog, struct record *record)
{
    struct sideband sideband;

    if (catalog->types->len) {
        const struct event_type *type = catalog_find_type(catalog, record);

        record->type = type ? type : catalog->types->pdata[0];
        if (record->size >= RECORD_HEADER_SIZE + (size_t)record->type->trailer_size &&
            sideband_parse(record, &sideband)) {
            record_read_time(record);
            if (!record->time) /* made up by the recorder */
                record->time = NO_TIME;
            return true;
        }
    }
    /* Some recorders give the records that they make up no sample id. */
    record->type = NULL;
    return sideband_parse(record, &sideband);
}

bool catalog_identify(struct catalog *catalog, struct record *record)
{
    struct sideband sideband;

    if (record->kind == RECORD_SAMPLE)
        return catalog_identify_sample(catalog, record);
    if (record->kind < RECORD_ATTR)
        return identify_sideband(catalog, record);
    if (record->kind == RECORD_ATTR)
        return learn_attr(catalog, record);
    if (!sideband_parse(record, &sideband))
        return false;
    if (record->kind == RECORD_STAT) {
        record->type = table_get(&catalog->by_id, sideband.stat.id);
        return record->type;
    }
    return true;
}
