#include "export/json_lines.h"

#include "export/json.h"
#include "stack/callchain.h"
#include "text/put.h"

/* In one piece, since fetching it is most of the cost of a frame. */
struct frame_text {
    size_t size;
    char bytes[];
};

/* Each writes a member that has others before it. key holds the comma, the quotes and the colon. */
#define KEY(name) ",\"" name "\":"

static inline void put_string_member(GString *out, const char *key, const char *value)
{
    if (!value)
        return;
    put(out, key);
    json_put_string(out, value, strlen(value));
}

static inline void put_number_member(GString *out, const char *key, int64_t value)
{
    put(out, key);
    put_signed(out, value, 0);
}

/* Many readers of JSON would round an address that was a number. */
static void put_address(GString *out, uint64_t address)
{
    put_char(out, '"');
    put_0x(out, address);
    put_char(out, '"');
}

static void put_address_member(GString *out, const char *key, uint64_t address)
{
    put(out, key);
    put_address(out, address);
}

/* Makes an object of the members that were written from `start` on. */
static void close_object(GString *out, size_t start)
{
    if (out->len == start)
        put_char(out, '{');
    out->str[start] = '{';
    put_char(out, '}');
}

static struct frame_text *describe_frame(struct json_lines *lines, const struct frame *frame)
{
    g_autoptr(GString) out = g_string_new(NULL);
    struct source_place source =
        lines->with_source ? frame_source(frame) : (struct source_place){0};

    put_string_member(out, KEY("symbol"), frame->name);
    put_string_member(out, KEY("dso"), frame->dso);
    if (frame->has_address)
        put_address_member(out, KEY("address"), frame->address);
    if (frame->inlined)
        put(out, KEY("inlined") "true");
    put_string_member(out, KEY("file"), source.file);
    if (source.line)
        put_number_member(out, KEY("line"), source.line);
    close_object(out, 0);

    struct frame_text *text = arena_take(&lines->frame_texts, sizeof(*text) + out->len);

    text->size = out->len;
    memcpy(text->bytes, out->str, out->len);
    return text;
}

static void put_stack(struct json_lines *lines, GString *out, const struct callchain *chain)
{
    put(out, KEY("stack") "[");
    for (size_t i = 0; i < chain->count; i++) {
        const struct frame *frame = chain->links[i].frame;
        struct frame_text *text = table_get(&lines->frames, (uintptr_t)frame);

        if (!text) {
            text = describe_frame(lines, frame);
            table_put(&lines->frames, (uintptr_t)frame, text);
        }
        if (i)
            put_char(out, ',');
        put_bytes(out, text->bytes, text->size);
    }
    put(out, chain->truncated ? "]" KEY("truncated") "true" : "]");
}

static void put_integer(GString *out, const struct field *field, bool is_pointer, int64_t value)
{
    if (is_pointer)
        put_address(out, value);
    else if (field->is_signed)
        put_signed(out, value, 0);
    else
        put_unsigned(out, value, 0);
}

static void put_field(GString *out, const struct field *field, struct bytes value, bool swap)
{
    bool is_pointer = strchr(field->type, '*');

    if (field->shape == FIELD_INTEGER) {
        put_integer(out, field, is_pointer, field_integer(field, value.data, swap));
    } else if (field->shape == FIELD_STRING) {
        const char *text = (const char *)value.data;

        json_put_string(out, text, strnlen(text, value.size));
    } else {
        put_char(out, '[');
        for (size_t at = 0; at + field->element_size <= value.size; at += field->element_size) {
            if (at)
                put_char(out, ',');
            put_integer(out, field, is_pointer, field_integer(field, value.data + at, swap));
        }
        put_char(out, ']');
    }
}

void json_put_fields(GString *out, const struct record *record)
{
    const struct tracepoint *tracepoint = record->type->tracepoint;
    struct bytes payload = sample_raw(record);
    size_t start = out->len;

    for (size_t i = tracepoint->common_count; payload.data && i < tracepoint->field_count; i++) {
        const struct field *field = &tracepoint->fields[i];
        struct bytes value = field_bytes(field, payload, record->swap);

        if (!value.data)
            continue;
        put_string_member(out, ",", field->name);
        put_char(out, ':');
        put_field(out, field, value, record->swap);
    }
    close_object(out, start);
}

static void put_access(GString *out, const struct record *record)
{
    const struct event_type *type = record->type;
    struct sample sample;

    if (event_type_has(type, PERF_SAMPLE_ADDR))
        put_address_member(out, KEY("addr"), sample_addr(record));
    if (!event_type_has(type,
                        PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT_TYPE) ||
        !sample_parse(record, &sample))
        return;
    if (event_type_has(type, PERF_SAMPLE_PHYS_ADDR))
        put_address_member(out, KEY("phys_addr"), sample.phys_addr);
    if (event_type_has(type, PERF_SAMPLE_DATA_SRC))
        put_address_member(out, KEY("data_src"), sample.data_src);
    if (event_type_has(type, PERF_SAMPLE_WEIGHT_TYPE))
        put_number_member(out, KEY("weight"), sample.weight);
}

void json_lines_put(struct json_lines *lines, GString *out, struct session *session,
                    const struct event *event)
{
    const struct record *record = &event->record;

    put_string_member(out, "{\"event\":", record->type->name);
    if (record->time != NO_TIME)
        put_number_member(out, KEY("time_ns"), record->time);
    if (record_cpu(record) >= 0)
        put_number_member(out, KEY("cpu"), record_cpu(record));
    if (event_type_has(record->type, PERF_SAMPLE_TID)) {
        put_number_member(out, KEY("pid"), event->task->pid);
        put_number_member(out, KEY("tid"), event->task->tid);
        put_string_member(out, KEY("comm"), event->task->comm);
    }
    if (event->period || record->type->period_offset)
        put_number_member(out, KEY("period"), event->period);
    if (event_type_has(record->type, PERF_SAMPLE_IP))
        put_address_member(out, KEY("ip"), sample_ip(record));
    put_access(out, record);
    if (record->type->tracepoint) {
        put(out, KEY("fields"));
        json_put_fields(out, record);
    }
    if (event_type_has(record->type, PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN))
        put_stack(lines, out,
                  callchain_resolve(session_frames(session), session_stacks(session), record,
                                    event->task));
    put(out, "}\n");
}

void json_lines_clear(struct json_lines *lines)
{
    table_clear(&lines->frames, NULL);
    arena_clear(&lines->frame_texts);
}
