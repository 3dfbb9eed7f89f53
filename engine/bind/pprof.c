/* The bulk of a pprof file: its samples and its gzip. lua/perf/export/pprof.lua has the rest. */
#define ZLIB_CONST
#include <zlib.h>

#include "bind/stacks.h"

enum {
    GZIP_WINDOW_BITS = MAX_WBITS + 16,
    CHUNK = 64 << 10,

    /* Fields of profile.proto */
    PROFILE_SAMPLE = 2,
    SAMPLE_LOCATION_ID = 1,
    SAMPLE_VALUE = 2,
    LENGTH_DELIMITED = 2,
};

static void put_varint(GString *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        g_string_append_c(out, value | 0x80);
    g_string_append_c(out, value);
}

/* Empties the content. */
static void put_field(GString *out, unsigned number, GString *content)
{
    put_varint(out, number << 3 | LENGTH_DELIMITED);
    put_varint(out, content->len);
    g_string_append_len(out, content->str, content->len);
    g_string_truncate(content, 0);
}

static void put_stack_and_values(GString *sample, const struct tally *tally,
                                 const struct tally_entry *entry, GString *packed)
{
    for (size_t i = 0; i < entry->stack->count; i++)
        if (!entry->stack->frames[i]->inlined)
            put_varint(packed, tally_frame_number(tally, entry->stack->frames[i]));
    if (entry->stack->truncated)
        put_varint(packed, tally->frames->len + 1);
    put_field(sample, SAMPLE_LOCATION_ID, packed);
    put_varint(packed, entry->weights.second);
    put_varint(packed, entry->weights.weight);
    put_field(sample, SAMPLE_VALUE, packed);
}

/* Takes no memory from Lua, and so raises no error. */
static void put_labels(GString *sample, lua_State *L, int labels, const char *group)
{
    size_t size;

    if (lua_rawgeti(L, labels, g_ascii_strtoll(group, NULL, 10)) == LUA_TSTRING) {
        const char *encoded = lua_tolstring(L, -1, &size);

        g_string_append_len(sample, encoded, size);
    }
    lua_pop(L, 1);
}

/* Empties the bytes. */
static void compress_to(FILE *out, z_stream *stream, GString *bytes, int flush)
{
    Bytef room[CHUNK];

    stream->next_in = (const Bytef *)bytes->str;
    stream->avail_in = bytes->len;
    do {
        stream->next_out = room;
        stream->avail_out = sizeof(room);
        deflate(stream, flush);
        fwrite(room, 1, sizeof(room) - stream->avail_out, out);
    } while (!stream->avail_out);
    g_string_truncate(bytes, 0);
}

static void write_profile(lua_State *L, FILE *out, z_stream *stream, const struct tally *tally,
                          struct bytes head)
{
    g_autoptr(GString) bytes = g_string_new_len((const char *)head.data, head.size);
    g_autoptr(GString) sample = g_string_new(NULL);
    g_autoptr(GString) packed = g_string_new(NULL);

    for (size_t i = 0; i < tally->entries->len && !ferror(out); i++) {
        const struct tally_entry *entry = tally->entries->pdata[i];

        if (!entry->stack)
            continue;
        put_stack_and_values(sample, tally, entry, packed);
        put_labels(sample, L, 4, entry->group);
        put_field(bytes, PROFILE_SAMPLE, sample);
        if (bytes->len >= CHUNK)
            compress_to(out, stream, bytes, Z_NO_FLUSH);
    }
    compress_to(out, stream, bytes, Z_FINISH);
}

/*
 * tally:write_pprof(file, head, labels). head is the profile's other fields. A location's id is the
 * number of its frame in tally:frames(), and one more stands for the root of truncated stacks.
 * Each group is an index of labels, which are encoded.
 */
int tally_write_pprof(lua_State *L)
{
    const struct tally *tally = check_tally(L);
    FILE *out = host_check_file(L, 2);
    struct bytes head;
    z_stream stream = {0};

    head.data = (const uint8_t *)luaL_checklstring(L, 3, &head.size);
    luaL_argcheck(L, head.size <= INT_MAX, 3, "too long");
    luaL_checktype(L, 4, LUA_TTABLE);
    if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, MAX_MEM_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        return luaL_error(L, "not enough memory");
    write_profile(L, out, &stream, tally, head);
    deflateEnd(&stream);
    return luaL_fileresult(L, !ferror(out), NULL);
}
