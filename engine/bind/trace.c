/* perf.core.trace: the part of a trace for Perfetto that is written in bulk. */
#include "export/trace.h"

#include "bind/spans.h"
#include "export/json_lines.h"

#define TRACE_TYPE "perf.trace"

static struct trace *check_trace(lua_State *L)
{
    struct trace **trace = luaL_checkudata(L, 1, TRACE_TYPE);

    luaL_argcheck(L, *trace, 1, "the trace is closed");
    return *trace;
}

static int new_trace(lua_State *L)
{
    FILE *file = host_check_file(L, 1);
    lua_Integer origin = luaL_checkinteger(L, 2);
    struct trace **trace = host_new_object(L, sizeof(struct trace *), 0, TRACE_TYPE);

    *trace = trace_new(file, origin);
    return 1;
}

static int free_trace(lua_State *L)
{
    g_clear_pointer((struct trace **)luaL_checkudata(L, 1, TRACE_TYPE), trace_free);
    return 0;
}

static int define_style(lua_State *L)
{
    lua_Integer number = luaL_checkinteger(L, 2);
    struct trace_style style = {
        .name = luaL_checkstring(L, 3),
        .detail_key = luaL_checkstring(L, 4),
        .value_key = luaL_checkstring(L, 5),
        .flow_name = luaL_optstring(L, 6, NULL),
        .is_named_by_detail = lua_toboolean(L, 7),
    };

    luaL_argcheck(L, number > 0 && number < STYLE_LIMIT, 2, "not a style");
    trace_define_style(check_trace(L), number, &style);
    return 0;
}

static int define_detail(lua_State *L)
{
    lua_Integer number = luaL_checkinteger(L, 2);

    luaL_argcheck(L, number > 0 && number < DETAIL_LIMIT, 2, "not a detail");
    trace_define_detail(check_trace(L), number, luaL_checkstring(L, 3), luaL_optstring(L, 4, NULL));
    return 0;
}

static int check_written(lua_State *L, struct trace *trace)
{
    host_check_written(L, trace_spool(trace)->error);
    return 0;
}

static int write_slices(lua_State *L)
{
    struct trace *trace = check_trace(L);

    require_spans(L, trace_write_slices(trace, luaL_checkstring(L, 3), check_spans(L, 2)));
    return check_written(L, trace);
}

static int write_counter(lua_State *L)
{
    struct trace *trace = check_trace(L);

    require_spans(L, trace_write_counter(trace, luaL_checkstring(L, 5), check_spans(L, 2),
                                         luaL_checkstring(L, 3), luaL_checkstring(L, 4)));
    return check_written(L, trace);
}

/* JSON text, or an event, which stands for its tracepoint's fields. */
static const char *check_arguments(lua_State *L, int index)
{
    if (lua_type(L, index) == LUA_TSTRING)
        return lua_tostring(L, index);

    const struct record *record = &check_event(L, index, NULL)->record;
    GString *text = host_scratch_text();

    luaL_argcheck(L, record->kind == RECORD_SAMPLE && record->type->tracepoint, index,
                  "not a tracepoint");
    json_put_fields(text, record);
    return text->str;
}

static int write_instant(lua_State *L)
{
    struct trace *trace = check_trace(L);

    trace_write_instant(trace, luaL_optstring(L, 5, NULL), luaL_checkinteger(L, 2),
                        luaL_checkstring(L, 3), check_arguments(L, 4));
    return check_written(L, trace);
}

static int finish(lua_State *L)
{
    struct trace *trace = check_trace(L);

    spool_flush(trace_spool(trace));
    check_written(L, trace);
    return free_trace(L);
}

void bind_trace(lua_State *L)
{
    static const luaL_Reg methods[] = {
        {"define_style", define_style},
        {"define_detail", define_detail},
        {"write_slices", write_slices},
        {"write_counter", write_counter},
        {"write_instant", write_instant},
        {"finish", finish},
        {"__gc", free_trace},
        {NULL, NULL},
    };

    host_register_methods(L, TRACE_TYPE, methods);
    lua_pushcfunction(L, new_trace);
    lua_setfield(L, -2, "new");
}
