#include "data/header.h"

#include "arch/architecture.h"
#include "data/event_names.h"

enum {
    MISC_BUILD_ID_SIZE = 1 << 15,
};

struct header *header_new(bool swap)
{
    struct header *header = g_new0(struct header, 1);

    header->swap = swap;
    header->types = g_ptr_array_new_with_free_func((GDestroyNotify)event_type_free);
    header->variants = g_ptr_array_new_with_free_func((GDestroyNotify)event_type_free);
    header->build_ids = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    header->stat_threads = g_array_new(false, false, sizeof(struct stat_thread));
    header->warnings = g_ptr_array_new_with_free_func(g_free);
    return header;
}

void header_free(struct header *header)
{
    if (!header)
        return;
    for (size_t i = 0; i < FEATURE_BITS; i++)
        g_free((void *)header->features[i].data);
    g_free(header->hostname);
    g_free(header->os_release);
    g_free(header->version);
    g_free(header->arch);
    g_free(header->cpu_description);
    g_free(header->cpu_id);
    g_free(header->kallsyms);
    attachments_free(header->attachments);
    g_strfreev(header->command_line);
    g_ptr_array_unref(header->types);
    g_ptr_array_unref(header->variants);
    table_clear(&header->types_by_id, NULL);
    table_clear(&header->guests, g_free);
    tracing_free(header->tracing);
    g_hash_table_unref(header->build_ids);
    g_clear_pointer(&header->listed_files, g_hash_table_unref);
    g_array_unref(header->stat_threads);
    g_ptr_array_unref(header->warnings);
    g_free(header);
}

static void attach_format(const struct header *header, struct event_type *type)
{
    if (type->attr.type != PERF_TYPE_TRACEPOINT || !header->tracing)
        return;
    type->tracepoint = table_get(&header->tracing->tracepoints, type->attr.config);
    if (type->tracepoint && !type->name_is_recorded) {
        g_free(type->name);
        type->name = g_strconcat(type->tracepoint->system, ":", type->tracepoint->name, NULL);
    }
}

void header_add_type(struct header *header, struct event_type *type)
{
    type->index = header->types->len;
    if (!type->name)
        type->name = event_default_name(&type->attr);
    attach_format(header, type);
    event_type_index_ids(type, &header->types_by_id);
    g_ptr_array_add(header->types, type);
}

struct event_type *header_add_variant(struct header *header, const struct event_type *original,
                                      const struct event_type *layout)
{
    struct event_type *variant =
        event_type_new(layout->attr_bytes, (struct words){0}, layout->swap);

    variant->attr.type = original->attr.type;
    variant->attr.config = original->attr.config;
    variant->index = original->index;
    variant->name = g_strdup(original->name);
    g_ptr_array_add(header->variants, variant);
    return variant;
}

void header_set_tracing(struct header *header, struct tracing *tracing)
{
    if (header->tracing) {
        tracing_free(tracing);
        return;
    }
    header->tracing = tracing;
    for (size_t i = 0; i < header->types->len; i++)
        attach_format(header, header->types->pdata[i]);
}

void header_name_config(struct header *header, struct cursor *entry)
{
    uint64_t config = cursor_u64(entry);
    struct bytes name = cursor_bytes(entry, MIN(cursor_left(entry), 64));

    for (size_t i = 0; i < header->types->len; i++) {
        struct event_type *type = header->types->pdata[i];

        if (type->attr.config == config && !type->name_is_recorded) {
            event_type_name(type, (const char *)name.data, name.size);
            return;
        }
    }
}

void header_add_build_id(struct header *header, uint16_t misc, struct cursor body)
{
    int32_t pid = (int32_t)cursor_u32(&body);
    const uint8_t *id = cursor_take(&body, BUILD_ID_MAX + 4);
    const char *path = cursor_string(&body);
    unsigned cpumode = misc & PERF_RECORD_MISC_CPUMODE_MASK;

    if (body.overrun || cpumode >= PERF_RECORD_MISC_GUEST_KERNEL)
        return;

    struct recorded_build_id *entry = g_malloc0(sizeof(*entry) + strlen(path) + 1);

    entry->id.size = misc & MISC_BUILD_ID_SIZE ? MIN(id[BUILD_ID_MAX], BUILD_ID_MAX) : BUILD_ID_MAX;
    memcpy(entry->id.bytes, id, entry->id.size);
    entry->pid = pid;
    entry->cpumode = cpumode;
    memcpy(entry->path, path, strlen(path) + 1);
    g_hash_table_replace(header->build_ids, entry->path, entry);
}

unsigned header_machine(const struct header *header)
{
    struct bytes recorded = header->features[FEATURE_E_MACHINE];

    if (recorded.data && recorded.size >= 4)
        return load32(recorded.data, header->swap);
    return architecture_named(header->arch)->machine;
}

/* Records that the recorder wrote */

static void update_event(struct header *header, struct cursor *cursor)
{
    enum {
        UNIT,
        SCALE,
        NAME
    };
    uint64_t what = cursor_u64(cursor);
    struct event_type *type = table_get(&header->types_by_id, cursor_u64(cursor));

    if (type && what == NAME) {
        event_type_name(type, cursor_string(cursor), SIZE_MAX);
    } else if (type && what == UNIT) {
        g_free(type->unit);
        type->unit = g_strdup(cursor_string(cursor));
    } else if (type && what == SCALE && cursor_left(cursor) >= sizeof(type->scale)) {
        memcpy(&type->scale, &(uint64_t){cursor_u64(cursor)}, sizeof(type->scale));
    }
}

static void read_thread_map(struct header *header, struct cursor *cursor)
{
    g_array_set_size(header->stat_threads, 0);
    for (uint64_t left = cursor_u64(cursor); left; left--) {
        struct stat_thread thread = {.tid = (int32_t)cursor_u64(cursor)};
        const uint8_t *comm = cursor_take(cursor, sizeof(thread.comm) - 1);

        if (!comm)
            return;
        memcpy(thread.comm, comm, sizeof(thread.comm) - 1);
        g_array_append_val(header->stat_threads, thread);
    }
}

static void read_stat_config(struct header *header, struct cursor *cursor)
{
    enum {
        AGGREGATION
    };
    struct words terms = cursor_words(cursor, cursor_u64(cursor), 2);

    for (size_t i = 0; i < terms.count; i += 2)
        if (words_at(terms, i) == AGGREGATION)
            header->stat_aggregation = words_at(terms, i + 1);
}

/* An entry of four words for each id, and then, if there are guests, one of two. */
static void read_id_index(struct header *header, struct cursor *cursor)
{
    uint64_t count = cursor_u64(cursor);
    struct words ids = cursor_words(cursor, count, 4);
    struct words guests = cursor_words(cursor, count, 2);

    for (size_t i = 0; i < guests.count / 2; i++) {
        struct guest guest = {(int32_t)words_at(guests, 2 * i),
                              (int32_t)words_at(guests, 2 * i + 1)};

        if (guest.machine_pid)
            g_free(
                table_put(&header->guests, words_at(ids, 4 * i), g_memdup2(&guest, sizeof(guest))));
    }
}

void header_apply(struct header *header, const struct record *record)
{
    struct cursor body = record_body(record), *cursor = &body;
    uint64_t feature, formats_size;

    switch (record->kind) {
    case RECORD_ATTR: /* the reader made the type, to decode what follows */
        header_add_type(header, (struct event_type *)record->type);
        break;
    case RECORD_EVENT_TYPE:
        header_name_config(header, cursor);
        break;
    case RECORD_EVENT_UPDATE:
        update_event(header, cursor);
        break;
    case RECORD_TRACING_DATA:
        formats_size = cursor_u32(cursor);
        if (!formats_are_within(record->bytes, record->swap))
            cursor_take(cursor, cursor_left(cursor) - formats_size);
        header_add_feature(header, FEATURE_TRACING_DATA, cursor_bytes(cursor, cursor_left(cursor)));
        break;
    case RECORD_FEATURE: /* an empty one is a flag, or else it ends the features */
        feature = cursor_u64(cursor);
        if (cursor_left(cursor) || feature == FEATURE_BRANCH_STACK)
            header_add_feature(header, feature, cursor_bytes(cursor, cursor_left(cursor)));
        break;
    case RECORD_BUILD_ID:
        header_add_build_id(header, record->misc, body);
        break;
    case RECORD_ID_INDEX:
        read_id_index(header, cursor);
        break;
    case RECORD_THREAD_MAP:
        read_thread_map(header, cursor);
        break;
    case RECORD_STAT_CONFIG: /* in a pipe, nothing else says that it holds counts */
        header_add_feature(header, FEATURE_STAT, (struct bytes){0});
        read_stat_config(header, cursor);
        break;
    case RECORD_AUXTRACE:
        header->has_hardware_trace = true;
        break;
    default:
        break;
    }
}
