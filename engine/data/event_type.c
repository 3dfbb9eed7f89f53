#include "data/event_type.h"

/* The widths of perf_event_attr's members, in order. F is the word of bit fields. */
static const char attr_members[] = "448888F448888448422448";
enum {
    ATTR_FLAGS_OFFSET = 40
};

static uint8_t reverse_bits(uint8_t byte)
{
    uint8_t reversed = 0;

    for (int bit = 0; bit < 8; bit++)
        reversed |= (byte >> bit & 1) << (7 - bit);
    return reversed;
}

static void swap_attr(struct perf_event_attr *attr)
{
    uint8_t *at = (uint8_t *)attr;

    for (const char *member = attr_members; *member; member++) {
        size_t width = *member == 'F' ? 8 : *member - '0';
        uint8_t copy[8];

        /* The other byte order allots bit fields from the other end of each byte. */
        memcpy(copy, at, width);
        for (size_t i = 0; i < width; i++)
            *at++ = *member == 'F' ? reverse_bits(copy[i]) : copy[width - 1 - i];
    }
    /* The one field of two bits had them reversed as well. */
    attr->precise_ip = reverse_bits(attr->precise_ip) >> 6;
}

/* Gives the next word to a part, if it was recorded. */
static uint8_t place(const struct event_type *type, uint64_t part, uint8_t *next)
{
    if (!event_type_has(type, part))
        return 0;
    *next += 8;
    return *next - 8;
}

static void lay_out_sample(struct event_type *type)
{
    uint8_t next = RECORD_HEADER_SIZE;
    uint8_t identifier = place(type, PERF_SAMPLE_IDENTIFIER, &next);

    type->ip_offset = place(type, PERF_SAMPLE_IP, &next);
    type->in_sample.tid = place(type, PERF_SAMPLE_TID, &next);
    type->in_sample.time = place(type, PERF_SAMPLE_TIME, &next);
    type->addr_offset = place(type, PERF_SAMPLE_ADDR, &next);
    type->in_sample.id = place(type, PERF_SAMPLE_ID, &next);
    type->in_sample.stream_id = place(type, PERF_SAMPLE_STREAM_ID, &next);
    type->in_sample.cpu = place(type, PERF_SAMPLE_CPU, &next);
    type->period_offset = place(type, PERF_SAMPLE_PERIOD, &next);
    type->fixed_size = next;
    if (identifier)
        type->in_sample.id = identifier;
}

static void lay_out_trailer(struct event_type *type)
{
    uint8_t next = 8;
    uint8_t identifier = place(type, PERF_SAMPLE_IDENTIFIER, &next);

    type->in_trailer.cpu = place(type, PERF_SAMPLE_CPU, &next);
    type->in_trailer.stream_id = place(type, PERF_SAMPLE_STREAM_ID, &next);
    type->in_trailer.id = place(type, PERF_SAMPLE_ID, &next);
    type->in_trailer.time = place(type, PERF_SAMPLE_TIME, &next);
    type->in_trailer.tid = place(type, PERF_SAMPLE_TID, &next);
    type->trailer_size = next - 8;
    if (identifier)
        type->in_trailer.id = identifier;
}

struct event_type *event_type_new(struct bytes attr, struct words ids, bool swap)
{
    struct event_type *type = g_new0(struct event_type, 1);

    memcpy(&type->attr, attr.data, MIN(attr.size, sizeof(type->attr)));
    if (swap)
        swap_attr(&type->attr);
    type->attr_bytes = (struct bytes){g_memdup2(attr.data, attr.size), attr.size};
    type->attr_flags = load64((uint8_t *)&type->attr + ATTR_FLAGS_OFFSET, false);
    type->swap = swap;
    type->scale = 1;
    type->ids = g_array_sized_new(false, false, sizeof(uint64_t), ids.count);
    for (size_t i = 0; i < ids.count; i++)
        g_array_append_vals(type->ids, &(uint64_t){words_at(ids, i)}, 1);
    lay_out_sample(type);
    if (type->attr.sample_id_all)
        lay_out_trailer(type);
    return type;
}

void event_type_free(struct event_type *type)
{
    g_free((void *)type->attr_bytes.data);
    g_array_unref(type->ids);
    g_free(type->name);
    g_free(type->unit);
    g_free(type);
}

void event_type_name(struct event_type *type, const char *name, size_t limit)
{
    if (!limit || !*name)
        return;
    g_free(type->name);
    type->name = g_strndup(name, strnlen(name, limit));
    type->name_is_recorded = true;
}

void event_type_index_ids(struct event_type *type, struct table *by_id)
{
    for (size_t i = 0; i < type->ids->len; i++)
        table_put(by_id, g_array_index(type->ids, uint64_t, i), type);
}
