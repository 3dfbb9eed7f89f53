/* Writes the samples that are handled to a file, as JSON Lines. */
#include "export/json_lines.h"

#include "bind/handle.h"
#include "export/spool.h"

#define JSON_LINES "perf.json_lines"

struct writer {
    const struct handle *handle;
    struct spool spool;
    struct json_lines lines;
};

/* The closures' upvalues: the writer, then the session, which they keep alive. */
static struct writer *own_writer(lua_State *L)
{
    struct writer *writer = lua_touserdata(L, lua_upvalueindex(1));

    if (!writer->spool.text)
        luaL_error(L, "the output is closed");
    return writer;
}

static int flush(lua_State *L)
{
    struct writer *writer = own_writer(L);

    spool_flush(&writer->spool);
    host_check_written(L, writer->spool.error);
    return 0;
}

static int write_current(lua_State *L)
{
    struct writer *writer = own_writer(L);
    const struct event *event = writer->handle->current;

    if (!event || event->record.kind != RECORD_SAMPLE)
        return luaL_error(L, "no sample is being handled");
    json_lines_put(&writer->lines, writer->spool.text, writer->handle->session, event);
    spool_pass_on(&writer->spool);
    host_check_written(L, writer->spool.error);
    return 0;
}

static int lines_collect(lua_State *L)
{
    struct writer *writer = luaL_checkudata(L, 1, JSON_LINES);

    spool_close(&writer->spool);
    json_lines_clear(&writer->lines);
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

    struct writer *writer = host_new_object(L, sizeof(*writer), 0, JSON_LINES);

    writer->handle = handle;
    writer->lines.with_source = with_source;
    spool_open(&writer->spool, file);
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
