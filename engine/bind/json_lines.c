/* Writes samples as JSON, one line each. docs/exports.md describes the keys. */
#include "base/arena.h"
#include "bind/handle.h"
#include "bind/json.h"
#include "export/spool.h"
#include "stack/callchain.h"
#include "text/put.h"

#define JSON_LINES "perf.json_lines"

enum {
    CHUNK_SIZE = 1 << 19
};

/* In one piece, since fetching it is most of the cost of a frame. */
struct frame_text {
    size_t size;
    char bytes[];
};

struct json_lines {
    const struct handle *handle;
    struct spool spool;
    GString *text;
    struct table frames; /* the struct frame_text of each; a state keeps its frames for good */
    struct arena frame_texts;
    bool with_source;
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

static void put_stack(struct json_lines *lines, const struct callchain *chain)
{
    put(lines->text, KEY("stack") "[");
    for (size_t i = 0; i < chain->count; i++) {
        const struct frame *frame = chain->links[i].frame;
        struct frame_text *text = table_get(&lines->frames, (uintptr_t)frame);

        if (!text) {
            text = describe_frame(lines, frame);
            table_put(&lines->frames, (uintptr_t)frame, text);
        }
        if (i)
            put_char(lines->text, ',');
        put_bytes(lines->text, text->bytes, text->size);
    }
    put(lines->text, chain->truncated ? "]" KEY("truncated") "true" : "]");
}

static void put_integer(GString *out, const struct field *field, const uint8_t *at, bool swap)
{
    int64_t value = field_integer(field, at, swap);

    if (strchr(field->type, '*'))
        put_address(out, value);
    else if (field->is_signed)
        put_signed(out, value, 0);
    else
        put_unsigned(out, value, 0);
}

static void put_field(GString *out, const struct field *field, struct bytes value, bool swap)
{
    if (field->shape == FIELD_INTEGER) {
        put_integer(out, field, value.data, swap);
    } else if (field->shape == FIELD_STRING) {
        const char *text = (const char *)value.data;

        json_put_string(out, text, strnlen(text, value.size));
    } else {
        put_char(out, '[');
        for (size_t at = 0; at + field->element_size <= value.size; at += field->element_size) {
            if (at)
                put_char(out, ',');
            put_integer(out, field, value.data + at, swap);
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

static void put_sample(struct json_lines *lines, struct session *session, const struct event *event)
{
    const struct record *record = &event->record;
    GString *out = lines->text;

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
        put_stack(lines, callchain_resolve(session_frames(session), session_stacks(session), record,
                                           event->task));
    put(out, "}\n");
}

/* The closures' upvalues: the buffer, then the session, which they keep alive. */
static struct json_lines *own_lines(lua_State *L)
{
    struct json_lines *lines = lua_touserdata(L, lua_upvalueindex(1));

    if (!lines->text)
        luaL_error(L, "the output is closed");
    return lines;
}

static void await_spool(lua_State *L, struct json_lines *lines)
{
    int error = spool_wait(&lines->spool);

    if (error)
        host_fail_to_write(L, g_strerror(error));
}

static void start_chunk(lua_State *L, struct json_lines *lines)
{
    await_spool(L, lines);
    lines->text = spool_exchange(&lines->spool, lines->text);
}

static int flush(lua_State *L)
{
    struct json_lines *lines = own_lines(L);

    start_chunk(L, lines);
    await_spool(L, lines);
    return 0;
}

static int write_current(lua_State *L)
{
    struct json_lines *lines = own_lines(L);
    const struct event *event = lines->handle->current;

    if (!event || event->record.kind != RECORD_SAMPLE)
        return luaL_error(L, "no sample is being handled");
    put_sample(lines, lines->handle->session, event);
    if (lines->text->len >= CHUNK_SIZE)
        start_chunk(L, lines);
    return 0;
}

static int lines_collect(lua_State *L)
{
    struct json_lines *lines = luaL_checkudata(L, 1, JSON_LINES);

    spool_close(&lines->spool);
    if (lines->text)
        g_string_free(g_steal_pointer(&lines->text), true);
    table_clear(&lines->frames, NULL);
    arena_clear(&lines->frame_texts);
    return 0;
}

/* core.json_lines.new(session, file, with_source): see lua/perf/export/json_lines.lua */
static int lines_new(lua_State *L)
{
    const struct handle *handle = check_handle(L, 1);
    FILE *file = host_check_file(L, 2);
    bool with_source = lua_toboolean(L, 3);
    static const luaL_Reg functions[] = {{"write", write_current}, {"flush", flush}, {NULL, NULL}};

    luaL_newlibtable(L, functions);

    struct json_lines *lines = host_new_object(L, sizeof(*lines), 0, JSON_LINES);

    lines->handle = handle;
    lines->with_source = with_source;
    lines->text = g_string_new(NULL);
    spool_open(&lines->spool, file);
    lua_pushvalue(L, 1);
    luaL_setfuncs(L, functions, 2);
    return 1;
}

void bind_json_lines(lua_State *L)
{
    static const luaL_Reg methods[] = {{"__gc", lines_collect}, {NULL, NULL}};

    host_register_methods(L, JSON_LINES, methods);
    lua_pushcfunction(L, lines_new);
    lua_setfield(L, -2, "new");
}
