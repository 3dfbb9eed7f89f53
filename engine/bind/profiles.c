/* perf.core.profiles: what adds samples up, and what writes the sums out. */
#include "bind/profiles.h"

#define FILTER_TYPE "perf.stack_filter"

const struct event *check_sample(lua_State *L, int index, const struct handle *handle)
{
    if (lua_isnoneornil(L, index))
        return check_current_sample(L, handle);

    struct session *session;
    const struct event *event = check_event(L, index, &session);

    luaL_argcheck(L, session == handle->session && event->record.kind == RECORD_SAMPLE, index,
                  "not a sample of this session");
    return event;
}

struct stack_filter *optional_filter(lua_State *L, int index)
{
    if (lua_isnoneornil(L, index))
        return NULL;
    return *(struct stack_filter **)luaL_checkudata(L, index, FILTER_TYPE);
}

static int new_filter(lua_State *L)
{
    bool collapses_recursion = lua_toboolean(L, 1 + FILTER_RULES);
    struct stack_filter **filter = host_new_object(L, sizeof(void *), 0, FILTER_TYPE);

    *filter = stack_filter_new(collapses_recursion);
    for (int rule = 0; rule < FILTER_RULES; rule++) {
        luaL_checktype(L, 1 + rule, LUA_TTABLE);
        for (int i = 1; lua_rawgeti(L, 1 + rule, i) != LUA_TNIL; i++) {
            stack_filter_add(*filter, rule, luaL_checkstring(L, -1));
            lua_pop(L, 1);
        }
        lua_pop(L, 1);
    }
    return 1;
}

static int free_filter(lua_State *L)
{
    g_clear_pointer((struct stack_filter **)luaL_checkudata(L, 1, FILTER_TYPE), stack_filter_free);
    return 0;
}

static int apply_filter(lua_State *L)
{
    const struct stack *left = stack_filter_apply(optional_filter(L, 1), check_stack(L, 2));

    if (left)
        push_stack(L, left);
    return left != NULL;
}

static int label(lua_State *L)
{
    size_t length;
    const char *name = luaL_checklstring(L, 1, &length);
    luaL_Buffer buffer;
    char *room = luaL_buffinitsize(L, &buffer, 3 * length + 1); /* a bad byte becomes U+FFFD */
    char *text = label_new(name);

    luaL_addsize(&buffer, stpcpy(room, text) - room);
    g_free(text);
    luaL_pushresult(&buffer);
    return 1;
}

void bind_profiles(lua_State *L)
{
    static const luaL_Reg functions[] = {{"filter", new_filter}, {"label", label}, {NULL, NULL}};
    static const luaL_Reg methods[] = {
        {"__gc", free_filter}, {"apply", apply_filter}, {NULL, NULL}};

    luaL_setfuncs(L, functions, 0);
    host_register_methods(L, FILTER_TYPE, methods);
    add_tallies(L);
    add_call_trees(L);
}
