/* core.profiles.tally(): the weights of a profile, and the methods that add to them. */
#include "analysis/sampler.h"
#include "bind/profiles.h"

#define TALLY_TYPE "perf.tally"

/* The user values, which keep alive what the sampler points to. */
enum {
    KEPT_SESSION = 1,
    KEPT_FILTER,
};

struct lua_tally {
    struct tally tally;
    struct sampler sampler;
    const struct handle *handle; /* NULL until it has a sampler */
};

static struct lua_tally *usable(lua_State *L, struct lua_tally *self)
{
    if (!self->tally.entries || (self->handle && !self->handle->session))
        luaL_error(L, "the profile is gone");
    return self;
}

static struct lua_tally *check_self(lua_State *L)
{
    return usable(L, luaL_checkudata(L, 1, TALLY_TYPE));
}

struct tally *check_profile_tally(lua_State *L)
{
    struct lua_tally *self = check_self(L);

    sampler_catch_up(&self->sampler);
    tally_flush(&self->tally);
    return &self->tally;
}

static int new_tally(lua_State *L)
{
    bool keeps_times = lua_toboolean(L, 1);
    struct lua_tally *self = host_new_object(L, sizeof(*self), KEPT_FILTER, TALLY_TYPE);

    tally_init(&self->tally, keeps_times);
    return 1;
}

static int free_tally(lua_State *L)
{
    struct lua_tally *self = luaL_checkudata(L, 1, TALLY_TYPE);

    sampler_clear(&self->sampler);
    tally_clear(&self->tally);
    return 0;
}

static int length(lua_State *L)
{
    lua_pushinteger(L, check_profile_tally(L)->entries->len);
    return 1;
}

static int add(lua_State *L)
{
    tally_add(&check_self(L)->tally, luaL_checkstring(L, 2), check_stack(L, 3),
              (struct weights){luaL_checkinteger(L, 4), 0}, luaL_optinteger(L, 5, NO_TIME));
    return 0;
}

static int add_line(lua_State *L)
{
    tally_add(&check_self(L)->tally, luaL_checkstring(L, 2), NULL,
              (struct weights){luaL_checkinteger(L, 3), luaL_optinteger(L, 4, 0)},
              luaL_optinteger(L, 5, NO_TIME));
    return 0;
}

static int add_to(lua_State *L)
{
    struct lua_tally *sum = usable(L, luaL_checkudata(L, 2, TALLY_TYPE));

    luaL_argcheck(L, sum != check_self(L), 2, "it is the same tally");
    tally_add_all(&sum->tally, check_profile_tally(L));
    return 0;
}

static int add_sample(lua_State *L)
{
    const char *name = luaL_optstring(L, 1, NULL), *group = !name ? "" : *name ? name : "[unnamed]";
    struct lua_tally *self = usable(L, lua_touserdata(L, lua_upvalueindex(1)));

    sampler_add(&self->sampler, check_sample(L, 2, self->handle), group);
    return 0;
}

static int sampler(lua_State *L)
{
    static const char *const details[] = {"address", "function", "binary", NULL};
    struct lua_tally *self = check_self(L);
    const struct handle *handle = check_handle(L, 2);

    luaL_argcheck(L, !self->handle, 1, "it has a sampler");
    self->sampler = (struct sampler){
        .tally = &self->tally,
        .session = handle->session,
        .counts = lua_toboolean(L, 3),
        .detail = luaL_checkoption(L, 4, "function", details),
        .filter = optional_filter(L, 5),
    };
    self->handle = handle;
    lua_settop(L, 5);
    lua_setiuservalue(L, 1, KEPT_FILTER);
    lua_settop(L, 2);
    lua_setiuservalue(L, 1, KEPT_SESSION);
    lua_pushcclosure(L, add_sample, 1);
    return 1;
}

void add_tallies(lua_State *L)
{
    static const luaL_Reg methods[] = {
        {"__gc", free_tally}, {"__len", length},    {"add", add}, {"add_line", add_line},
        {"add_to", add_to},   {"sampler", sampler}, {NULL, NULL}};

    host_register_methods(L, TALLY_TYPE, methods);
    host_register_methods(L, TALLY_TYPE, tally_readers);
    lua_pushcfunction(L, new_tally);
    lua_setfield(L, -2, "tally");
}
