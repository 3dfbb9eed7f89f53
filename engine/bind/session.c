/* The session type. Its conveniences are in lua/perf/runtime/session.lua. */
#include "bind/handle.h"
#include "session/filter.h"
#include "session/time_ranges.h"

struct session *check_session(lua_State *L, int index)
{
    return check_handle(L, index)->session;
}

const struct event *pull_event(lua_State *L, int index)
{
    return handle_next(L, index, check_idle_handle(L, index));
}

static const char *text_option(lua_State *L, int options, const char *name)
{
    /* It stays on the stack, where a number that became text is safe from the collector. */
    return lua_getfield(L, options, name) == LUA_TNIL ? NULL : luaL_tolstring(L, -1, NULL);
}

static bool flag_option(lua_State *L, int options, const char *name, bool otherwise)
{
    return lua_getfield(L, options, name) == LUA_TNIL ? otherwise : lua_toboolean(L, -1);
}

static struct session_options read_options(lua_State *L, int at)
{
    struct session_options options = {0};

    luaL_checkstack(L, 64, NULL);
    options.symbols.symfs = text_option(L, at, "symfs");
    options.symbols.kallsyms = text_option(L, at, "kallsyms");
    options.symbols.vmlinux = text_option(L, at, "vmlinux");
    options.symbols.build_id_dir = text_option(L, at, "buildid_dir");
    options.symbols.no_demangle = !flag_option(L, at, "demangle", true);
    options.symbols.debuginfod = flag_option(L, at, "debuginfod", false);
    options.filter.cpus = text_option(L, at, "cpu");
    options.filter.comms = text_option(L, at, "comms");
    options.filter.pids = text_option(L, at, "pid");
    options.filter.tids = text_option(L, at, "tid");
    options.filter.dsos = text_option(L, at, "dsos");
    options.filter.symbols = text_option(L, at, "symbols");
    options.filter.time = text_option(L, at, "time");
    options.filter.switch_on = text_option(L, at, "switch_on");
    options.filter.switch_off = text_option(L, at, "switch_off");
    options.filter.show_on_off_events = flag_option(L, at, "show_on_off_events", false);
    options.formats = text_option(L, at, "formats");
    options.no_inline = !flag_option(L, at, "inline", true);
    options.order = flag_option(L, at, "as_written", false) ? ORDER_AS_WRITTEN
                    : flag_option(L, at, "live", false)     ? ORDER_LIVE
                                                            : ORDER_BY_TIME;
    options.single_thread = flag_option(L, at, "single_thread", false);
    options.guide = flag_option(L, at, "guided", false) ? host_of(L)->guide : NULL;
    lua_getfield(L, at, "max_stack");
    options.max_stack = lua_tointeger(L, -1);
    return options;
}

static struct handle *push_handle(lua_State *L, int data)
{
    struct handle *handle = host_new_object(L, sizeof(*handle), HANDLE_USER_VALUES, SESSION_TYPE);

    handle->host = host_of(L);
    lua_pushvalue(L, data);
    lua_setiuservalue(L, -2, HANDLE_DATA);
    host_push_weak_table(L);
    lua_setiuservalue(L, -2, HANDLE_PINS);
    lua_newtable(L);
    lua_setiuservalue(L, -2, HANDLE_FIELD_TYPES);
    return handle;
}

/* core.session.open(path, options, data): data.fail(message) raises this session's errors */
static int open_session(lua_State *L)
{
    const char *path = luaL_checkstring(L, 1);
    struct session_options options = read_options(L, 2);
    struct handle *handle = push_handle(L, 3);
    GError *error = NULL;

    host_unlock(handle->host);

    struct session *session = session_open(path, &options, handle->host->frames, &error);

    host_lock(handle->host);
    handle->session = session;
    if (!session)
        handle_raise(L, -1, error);
    return 1;
}

static int close_session(lua_State *L)
{
    if (!check_handle(L, 1)->is_closed) {
        struct handle *handle = check_idle_handle(L, 1);

        handle->is_closed = true;
        session_close(handle->session);
    }
    return 0;
}

static int collect_session(lua_State *L)
{
    struct handle *handle = lua_touserdata(L, 1);

    g_clear_pointer(&handle->session, session_free);
    return 0;
}

static int stop(lua_State *L)
{
    check_handle(L, 1)->is_stopped = true;
    return 0;
}

static int counts(lua_State *L)
{
    const struct session_counts *counts = session_counts(check_session(L, 1));

    lua_newtable(L);
    host_set_boolean(L, "partial", counts->is_partial);
    host_set_integer(L, "samples", (lua_Integer)counts->samples);
    host_set_integer(L, "records", (lua_Integer)counts->records);
    host_set_integer(L, "lost", (lua_Integer)counts->lost);
    host_set_integer(L, "late", (lua_Integer)counts->late);
    host_set_integer(L, "unknown", (lua_Integer)counts->unknown);
    host_set_integer(L, "bytes_read", (lua_Integer)counts->bytes_read);
    if (counts->bytes_total)
        host_set_integer(L, "bytes_total", (lua_Integer)counts->bytes_total);
    if (counts->first_time != NO_TIME) {
        host_set_integer(L, "first_time", (lua_Integer)counts->first_time);
        host_set_integer(L, "last_time", (lua_Integer)counts->last_time);
    }
    return 1;
}

static int thread(lua_State *L)
{
    const struct task *task =
        session_find_task(check_session(L, 1), (int32_t)luaL_checkinteger(L, 2));

    if (!task)
        return 0;
    lua_createtable(L, 0, 3);
    if (task->pid != -1)
        host_set_integer(L, "pid", task->pid);
    host_set_integer(L, "tid", task->tid);
    host_set_string(L, "comm", task->comm);
    return 1;
}

static int warnings(lua_State *L)
{
    struct session *session = check_session(L, 1);
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);

    session_warnings(session, warnings);
    host_push_strings(L, (const char *const *)warnings->pdata, warnings->len);
    return 1;
}

static int time_ranges(lua_State *L)
{
    const GArray *ranges = session_time_ranges(check_session(L, 1));

    if (!ranges)
        return 0;
    lua_createtable(L, (int)ranges->len, 0);
    for (unsigned i = 0; i < ranges->len; i++) {
        struct time_range range = g_array_index(ranges, struct time_range, i);

        lua_createtable(L, 0, 2);
        host_set_integer(L, "start", (lua_Integer)MIN(range.first, LUA_MAXINTEGER));
        host_set_integer(L, "stop", (lua_Integer)MIN(range.last, LUA_MAXINTEGER));
        lua_rawseti(L, -2, i + 1);
    }
    return 1;
}

static int selects_thread(lua_State *L)
{
    check_handle(L, lua_upvalueindex(1));
    lua_pushboolean(L,
                    filter_selects_thread(lua_touserdata(L, lua_upvalueindex(2)),
                                          (int32_t)luaL_optinteger(L, 1, -1),
                                          (int32_t)luaL_optinteger(L, 2, -1), lua_tostring(L, 3)));
    return 1;
}

/* Returns function(pid, tid, comm), or nothing if no threads were being left out. */
static int pass_all_threads(lua_State *L)
{
    const struct filter *filter = session_pass_all_threads(check_session(L, 1));

    if (!filter)
        return 0;
    lua_pushvalue(L, 1);
    lua_pushlightuserdata(L, (void *)filter);
    lua_pushcclosure(L, selects_thread, 2);
    return 1;
}

static int data(lua_State *L)
{
    check_handle(L, 1);
    lua_getiuservalue(L, 1, HANDLE_DATA);
    return 1;
}

static int header(lua_State *L)
{
    push_header(L, session_header(check_session(L, 1)));
    return 1;
}

void push_event_type(lua_State *L, int handle_index, const struct event_type *type)
{
    const struct header *header = session_header(check_session(L, handle_index));

    lua_getiuservalue(L, handle_index, HANDLE_DATA);
    lua_getfield(L, -1, "events");
    if (lua_rawgeti(L, -1, type->index + 1) == LUA_TNIL) {
        lua_getfield(L, -3, "add_event");
        push_type_description(L, header->types->pdata[type->index]);
        lua_call(L, 1, 1);
        lua_remove(L, -2);
    }
    lua_replace(L, -3);
    lua_pop(L, 1);
}

/* Brings data.events up to date: a pipe can announce an event at any time. */
static int list_events(lua_State *L)
{
    const struct header *header = session_header(check_session(L, 1));

    for (size_t i = 0; i < header->types->len; i++) {
        push_event_type(L, 1, header->types->pdata[i]);
        lua_pop(L, 1);
    }
    return 0;
}

void bind_session(lua_State *L)
{
    static const luaL_Reg metamethods[] = {{"__gc", collect_session}, {NULL, NULL}};
    static const luaL_Reg functions[] = {
        {"open", open_session},
        {"close", close_session},
        {"stop", stop},
        {"counts", counts},
        {"thread", thread},
        {"warnings", warnings},
        {"time_ranges", time_ranges},
        {"pass_all_threads", pass_all_threads},
        {"data", data},
        {"header", header},
        {"list_events", list_events},
        {NULL, NULL},
    };

    luaL_setfuncs(L, functions, 0);
    luaL_newmetatable(L, SESSION_TYPE);
    luaL_setfuncs(L, metamethods, 0);
    lua_setfield(L, -2, "metatable");
}
