/* The thread that saves what a recording's names need. */
#include "record/keeper.h"
#include "bind/bindings.h"

#define KEEPER "perf.keeper"

static struct keeper **check_slot(lua_State *L)
{
    return luaL_checkudata(L, 1, KEEPER);
}

static struct store *finished_store(lua_State *L)
{
    struct keeper *keeper = *check_slot(L);

    luaL_argcheck(L, keeper, 1, "it is closed");
    return keeper_finish(keeper);
}

/* core.keeper.start(file, keeping, has_profile) */
static int start(lua_State *L)
{
    bool has_profile = lua_toboolean(L, 3);

    lua_getfield(L, 2, "build_id_dir");

    struct store_options options = {.uses_cache = host_get_boolean(L, 2, "uses_cache"),
                                    .is_standalone = host_get_boolean(L, 2, "is_standalone"),
                                    .cache_limit = host_get_integer(L, 2, "cache_limit", 0),
                                    .build_id_dir = lua_tostring(L, -1)};
    struct keeper **slot = host_new_object(L, sizeof(struct keeper *), 0, KEEPER);

    *slot = keeper_start(host_duplicate_file(L, 1), &options, has_profile);
    return 1;
}

static int finish(lua_State *L)
{
    finished_store(L);
    return 0;
}

/* keeper:attach(file) -> warnings */
static int attach(lua_State *L)
{
    struct store *store = finished_store(L);
    int fd = fileno(host_check_file(L, 2));
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);

    store_finish(store, fd, warnings);
    host_push_strings(L, (const char *const *)warnings->pdata, warnings->len);
    return 1;
}

static int close_keeper(lua_State *L)
{
    g_clear_pointer(check_slot(L), keeper_free);
    return 0;
}

void bind_keeper(lua_State *L)
{
    static const luaL_Reg methods[] = {
        {"finish", finish},     {"attach", attach}, {"close", close_keeper},
        {"__gc", close_keeper}, {NULL, NULL},
    };
    static const luaL_Reg functions[] = {
        {"start", start},
        {NULL, NULL},
    };

    host_register_methods(L, KEEPER, methods);
    luaL_setfuncs(L, functions, 0);
}
