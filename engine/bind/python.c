/* The reader of Python processes, for lua/perf/record/python.lua. */
#include "bind/list.h"

#include <unistd.h>

#include "python/watcher.h"

#define WATCHER "perf.python_watcher"

/* recorder:draw_from() takes the first member. */
struct handle {
    struct producer *producer;
    struct watcher *watcher; /* NULL once it is closed */
};

static struct watcher *check_watcher(lua_State *L)
{
    struct handle *handle = luaL_checkudata(L, 1, WATCHER);

    luaL_argcheck(L, handle->watcher, 1, "the watcher is closed");
    return handle->watcher;
}

static int new_watcher(lua_State *L)
{
    static const char *const names[] = {[WATCH_GIL] = "gil",
                                        [WATCH_HOLDERS] = "holders",
                                        [WATCH_STACKS] = "stacks",
                                        [WATCH_THREADS] = "threads",
                                        NULL};
    enum watching watching = luaL_checkoption(L, 1, NULL, names);
    struct handle *handle = host_new_object(L, sizeof(*handle), 0, WATCHER);

    handle->watcher = watcher_new(watching);
    handle->producer = watcher_producer(handle->watcher);
    return 1;
}

static int listen_for_shims(lua_State *L)
{
    GError *error = NULL;
    const char *value = watcher_listen(check_watcher(L), &error);

    lua_pushstring(L, value);
    lua_pushstring(L, error ? error->message : NULL);
    g_clear_error(&error);
    return 2;
}

static lua_Integer integer_field(lua_State *L, const char *key)
{
    lua_getfield(L, 2, key);
    return luaL_checkinteger(L, -1);
}

static int start_watching(lua_State *L)
{
    struct watcher *watcher = check_watcher(L);
    struct watch_plan plan = {
        .are_named = host_get_boolean(L, 2, "are_named"),
        .has_descendants = host_get_boolean(L, 2, "has_descendants"),
        .has_everyone = host_get_boolean(L, 2, "has_everyone"),
        .describes_tasks = host_get_boolean(L, 2, "describes_tasks"),
        .frequency = integer_field(L, "frequency"),
        .clock = integer_field(L, "clock"),
        .first_id = integer_field(L, "first_id"),
    };

    luaL_argcheck(L, plan.frequency > 0 && lua_getfield(L, 2, "pids") == LUA_TTABLE, 2,
                  "a frequency and pids are expected");

    g_autoptr(GArray) pids = g_array_new(false, false, sizeof(int));

    for (; lua_rawgeti(L, -1, pids->len + 1) != LUA_TNIL; lua_pop(L, 1))
        g_array_append_vals(pids, &(int){lua_tointeger(L, -1)}, 1);
    plan.pids = pids;
    watcher_start(watcher, &plan);
    return 0;
}

static int close_watcher(lua_State *L)
{
    struct handle *handle = luaL_checkudata(L, 1, WATCHER);

    g_clear_pointer(&handle->watcher, watcher_free);
    return 0;
}

static int may_open_events(lua_State *L)
{
    int fd = open_idle_event();

    if (fd >= 0)
        close(fd);
    lua_pushboolean(L, fd >= 0);
    return 1;
}

static int read_layout(lua_State *L)
{
    int pid = luaL_checkinteger(L, 1);
    GHashTable *cache = runtime_cache_new();
    struct runtime runtime;
    enum finding finding = runtime_find(&runtime, pid, cache);

    memory_close(&runtime.memory);
    g_hash_table_unref(cache);
    if (finding != FOUND_PYTHON) {
        lua_pushnil(L);
        lua_pushstring(L, finding_text(finding));
        return 2;
    }
    lua_newtable(L);
    host_set_integer(L, "minor", runtime.minor);
    host_set_integer(L, "gil_cond", runtime.layout.gil_cond);
#define SET(name, ...) host_set_integer(L, #name, runtime.layout.name);
    PYTHON_OFFSETS(SET)
    return 1;
}

static void push_event_formats(lua_State *L)
{
    lua_newtable(L);
    for (enum event_kind kind = 0; kind < EVENT_COUNT; kind++) {
        const struct event_format *format = &event_formats[kind];

        lua_newtable(L);
        host_set_string(L, "name", format->name);
        host_set_string(L, "text", format->text);
        host_set_boolean(L, "has_stack", format->has_stack);
        host_set_integer(L, "tracepoint_id", FIRST_TRACEPOINT_ID + kind);
        host_set_integer(L, "sample_id", FIRST_SAMPLE_ID + kind);
        host_push_strings(L, format->numbers, g_strv_length((char **)format->numbers));
        lua_setfield(L, -2, "numbers");
        host_append(L);
    }
}

void bind_python(lua_State *L)
{
    static const luaL_Reg methods[] = {
        {"listen", listen_for_shims},
        {"start", start_watching},
        {"close", close_watcher},
        {"__gc", close_watcher},
        {NULL, NULL},
    };
    static const luaL_Reg functions[] = {
        {"watcher", new_watcher},
        {"may_open_events", may_open_events},
        {"layout", read_layout},
        {NULL, NULL},
    };

    host_register_methods(L, WATCHER, methods);
    luaL_setfuncs(L, functions, 0);
    host_set_string(L, "shim_folder", SHIM_DIR);
    host_set_string(L, "shim_file", SHIM_FILE);
    host_set_string(L, "shim_variable", SHIM_VARIABLE);
    host_set_integer(L, "max_frames", MAX_FRAMES);
    push_event_formats(L);
    lua_setfield(L, -2, "events");
}
