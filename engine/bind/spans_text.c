/* Writes a store of spans in bulk: packed for the page, or through templates for a trace. */
#include "bind/spans.h"

#include "bind/json.h"
#include "text/put.h"

enum {
    BUFFER_SIZE = 32 << 10,
    VARINT_SIZE_MAX = 10,
    PACKED_SIZE_MAX = 5 * VARINT_SIZE_MAX,
};

/* It is on the stack, so that an error leaks nothing. The file keeps its own errors. */
struct sink {
    FILE *file;
    size_t size;
    char bytes[BUFFER_SIZE];
};

static void sink_flush(struct sink *sink)
{
    fwrite(sink->bytes, 1, sink->size, sink->file);
    sink->size = 0;
}

static inline void sink_put(struct sink *sink, const char *bytes, size_t size)
{
    if (G_UNLIKELY(sink->size + size > BUFFER_SIZE)) {
        sink_flush(sink);
        fwrite(bytes, 1, size, sink->file);
    } else {
        memcpy(sink->bytes + sink->size, bytes, size);
        sink->size += size;
    }
}

static uint8_t *pack_varint(uint8_t *at, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *at++ = number | 0x80;
    *at++ = number;
    return at;
}

/*
 * spans:write_packed(file, origin) writes what assets/timeline-lanes.js reads: in base64, for each
 * span, varints of its start since the one before, its length, its style, its detail, and its
 * value + 1.
 */
int spans_write_packed(lua_State *L)
{
    struct span_store *store = check_spans(L);
    FILE *file = host_check_file(L, 2);
    uint64_t previous = luaL_checkinteger(L, 3);
    char text[2 * PACKED_SIZE_MAX];
    int state = 0, saved = 0;

    for (size_t i = 0; i < span_store_count(store); i++) {
        struct span span = span_at(L, store, i);
        uint8_t bytes[PACKED_SIZE_MAX], *end = bytes;

        end = pack_varint(end, span.start - previous);
        end = pack_varint(end, (uint64_t)span.stop - span.start);
        end = pack_varint(end, span.style);
        end = pack_varint(end, span.detail);
        end = pack_varint(end, (uint64_t)span.value + 1);
        previous = span.start;
        fwrite_unlocked(
            text, 1, g_base64_encode_step(bytes, end - bytes, false, text, &state, &saved), file);
    }
    fwrite(text, 1, g_base64_encode_close(false, text, &state, &saved), file);
    return 0;
}

/* What may follow each literal of a template. */
enum slot {
    SLOT_NONE,
    SLOT_TRACK,
    SLOT_START,
    SLOT_LENGTH,
    SLOT_VALUE,
    SLOT_SERIAL,
};

static char *microseconds_before(char *end, uint64_t ns)
{
    char *point = digits_before(end, 1000 + ns % 1000, 10);

    *point = '.';
    return digits_before(point, ns / 1000, 10);
}

/* A span's start recurs in its flows, so its digits are worked out once. */
static void expand(struct sink *sink, struct bytes template, struct bytes track,
                   const struct span *span, uint64_t serial)
{
    struct cursor cursor = cursor_over(template.data, template.size, false);
    char start_digits[DIGITS_MAX], *start_end = start_digits + DIGITS_MAX;
    const char *start = microseconds_before(start_end, span->start);

    for (enum slot slot = SLOT_TRACK; slot != SLOT_NONE;) {
        struct bytes literal = cursor_bytes(&cursor, cursor_u32(&cursor));
        char digits[DIGITS_MAX], *end = digits + DIGITS_MAX, *first;

        if (literal.size)
            sink_put(sink, (const char *)literal.data, literal.size);
        slot = cursor_u8(&cursor);
        if (slot == SLOT_TRACK) {
            sink_put(sink, (const char *)track.data, track.size);
        } else if (slot == SLOT_START) {
            sink_put(sink, start, start_end - start);
        } else if (slot != SLOT_NONE) {
            first =
                slot == SLOT_LENGTH
                    ? microseconds_before(end, (uint64_t)span->stop - span->start)
                    : digits_before(end, slot == SLOT_VALUE ? (uint64_t)span->value : serial, 10);
            sink_put(sink, first, end - first);
        }
    }
}

static struct bytes check_bytes(lua_State *L, int index)
{
    size_t size;
    const char *text = luaL_checklstring(L, index, &size);

    return (struct bytes){(const uint8_t *)text, size};
}

/*
 * spans:write_text(file, templates, track, serial). Each span takes the template at
 * detail << 9 | has_value << 8 | style: a series of string.pack("s4B", literal, slot). Times are in
 * microseconds, and the spans are numbered from serial + 1.
 */
int spans_write_text(lua_State *L)
{
    struct span_store *store = check_spans(L);
    struct bytes track = check_bytes(L, 4);
    uint64_t serial = luaL_checkinteger(L, 5);
    struct sink sink;

    sink.file = host_check_file(L, 2);
    sink.size = 0;
    for (size_t i = 0; i < span_store_count(store); i++) {
        struct span span = span_at(L, store, i);

        lua_geti(L, 3, (lua_Integer)span.detail << 9 | (span.value != NO_VALUE) << 8 | span.style);
        expand(&sink, check_bytes(L, -1), track, &span, ++serial);
        lua_pop(L, 1);
    }
    sink_flush(&sink);
    return 0;
}

/*
 * core.spans.write_instant(file, head, time, middle, args) writes them in turn and closes the
 * object. args is text, or an event, which stands for its tracepoint's fields.
 */
int write_instant(lua_State *L)
{
    FILE *file = host_check_file(L, 1);
    char digits[DIGITS_MAX], *end = digits + DIGITS_MAX;
    const char *time = microseconds_before(end, luaL_checkinteger(L, 3));
    GString *text = host_scratch_text();

    put(text, luaL_checkstring(L, 2));
    put_bytes(text, time, end - time);
    put(text, luaL_checkstring(L, 4));
    if (lua_type(L, 5) == LUA_TSTRING) {
        put(text, lua_tostring(L, 5));
    } else {
        const struct record *record = &check_event(L, 5, NULL)->record;

        luaL_argcheck(L, record->kind == RECORD_SAMPLE && record->type->tracepoint, 5,
                      "not a tracepoint");
        json_put_fields(text, record);
    }
    put_char(text, '}');
    fwrite(text->str, 1, text->len, file);
    return 0;
}
