/* The feature sections that the engine uses. lua/perf/cli/header.lua reads the rest, to print. */
#include "data/header.h"
#include "data/simpleperf.h"

const char *feature_string(struct cursor *cursor)
{
    struct bytes text = cursor_bytes(cursor, cursor_u32(cursor));

    return text.size && memchr(text.data, 0, text.size) ? (const char *)text.data : "";
}

static char *copy_string(struct cursor *cursor)
{
    const char *text = feature_string(cursor);

    return *text ? g_strdup(text) : NULL;
}

static char **copy_strings(struct cursor *cursor)
{
    GPtrArray *strings = g_ptr_array_new();

    for (uint32_t left = cursor_u32(cursor); left; left--) {
        const char *text = feature_string(cursor);

        if (cursor->overrun)
            break;
        g_ptr_array_add(strings, g_strdup(text));
    }
    g_ptr_array_add(strings, NULL);
    return (char **)g_ptr_array_free(strings, false);
}

/*
 * A recorder that does not write its command line as perf does, such as hiperf, has its own words
 * for the generic events too. Those keep perf's names, so that scripts find them.
 */
static bool keeps_default_name(const struct header *header, const struct event_type *type)
{
    return header->command_line && !*header->command_line && type->attr.type <= PERF_TYPE_SOFTWARE;
}

static void read_event_names(struct header *header, struct cursor *cursor)
{
    uint32_t count = cursor_u32(cursor);
    uint32_t attr_size = cursor_u32(cursor);

    for (uint32_t i = 0; i < count; i++) {
        cursor_take(cursor, attr_size);

        uint32_t id_count = cursor_u32(cursor);
        const char *name = feature_string(cursor);
        struct words ids = cursor_words(cursor, id_count, 1);
        struct event_type *type =
            ids.count ? table_get(&header->types_by_id, words_at(ids, 0)) : NULL;

        if (cursor->overrun)
            return;
        if (!type && count == header->types->len)
            type = header->types->pdata[i];
        if (type && !keeps_default_name(header, type))
            event_type_name(type, name, SIZE_MAX);
    }
}

static void read_build_ids(struct header *header, struct cursor *cursor)
{
    while (cursor_left(cursor)) {
        cursor_u32(cursor);

        uint16_t misc = cursor_u16(cursor);
        struct bytes body = cursor_bytes(cursor, (uint64_t)cursor_u16(cursor) - RECORD_HEADER_SIZE);

        header_add_build_id(header, misc, cursor_over(body.data, body.size, header->swap));
    }
}

static void read_tracing(struct header *header, struct bytes data)
{
    struct tracing *tracing = tracing_parse(data);

    /* Tracepoints that are left without a format are reported when the session opens. */
    if (tracing)
        header_set_tracing(header, tracing);
}

static void read_clock(struct header *header, struct cursor *cursor)
{
    uint32_t version = cursor_u32(cursor);

    header->clock.id = cursor_u32(cursor);
    header->clock.wall_ns = cursor_u64(cursor);
    header->clock.clock_ns = cursor_u64(cursor);
    header->clock.known = version == 1 && !cursor->overrun;
}

unsigned header_count_unknown_features(const struct header *header)
{
    unsigned count = 0;

    for (unsigned feature = FEATURE_KNOWN_END; feature < FEATURE_BITS; feature++)
        count += header->features[feature].data && feature != SIMPLEPERF_FILES &&
                 feature != SIMPLEPERF_META_INFO && feature != SIMPLEPERF_FILES_AS_PROTOBUF;
    return count;
}

void header_add_feature(struct header *header, uint64_t feature, struct bytes section)
{
    if (feature >= FEATURE_BITS || header->features[feature].data)
        return;

    uint8_t *copy = g_malloc(section.size + 1);
    struct cursor whole = cursor_over(copy, section.size, header->swap), *cursor = &whole;

    if (section.size)
        memcpy(copy, section.data, section.size);
    header->features[feature] = (struct bytes){copy, section.size};
    switch (feature) {
    case FEATURE_TRACING_DATA:
        read_tracing(header, section);
        break;
    case FEATURE_BUILD_ID:
        read_build_ids(header, cursor);
        break;
    case FEATURE_HOSTNAME:
        header->hostname = copy_string(cursor);
        break;
    case FEATURE_OS_RELEASE:
        header->os_release = copy_string(cursor);
        break;
    case FEATURE_VERSION:
        header->version = copy_string(cursor);
        break;
    case FEATURE_ARCH:
        header->arch = copy_string(cursor);
        break;
    case FEATURE_NR_CPUS:
        header->cpus_available = cursor_u32(cursor);
        header->cpus_online = cursor_u32(cursor);
        break;
    case FEATURE_CPU_DESC:
        header->cpu_description = copy_string(cursor);
        break;
    case FEATURE_CPU_ID:
        header->cpu_id = copy_string(cursor);
        break;
    case FEATURE_TOTAL_MEM:
        header->total_memory_kb = cursor_u64(cursor);
        break;
    case FEATURE_CMDLINE:
        header->command_line = copy_strings(cursor);
        break;
    case FEATURE_EVENT_DESC:
        read_event_names(header, cursor);
        break;
    case FEATURE_AUXTRACE:
        header->has_hardware_trace = true;
        break;
    case FEATURE_SAMPLE_TIME:
        header->first_sample_time = cursor_u64(cursor);
        header->last_sample_time = cursor_u64(cursor);
        break;
    case FEATURE_CLOCK_DATA:
        read_clock(header, cursor);
        break;
    case SIMPLEPERF_FILES:
    case SIMPLEPERF_META_INFO:
    case SIMPLEPERF_FILES_AS_PROTOBUF:
        simpleperf_read_feature(header, feature, whole);
        break;
    default:
        break;
    }
}
