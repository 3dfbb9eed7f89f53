/*
 * Stacks in Lua. Equal stacks are one userdata, found through a weak table by a hash of their
 * frames. A stack points only to frames, which live as long as the state, so it needs no __gc.
 */
#include "bind/frame.h"
#include "bind/stacks.h"

static const char stacks_by_hash;

const struct event *check_current_sample(lua_State *L, const struct handle *handle)
{
    if (!handle->current || handle->current->record.kind != RECORD_SAMPLE)
        luaL_error(L, "no sample is being handled");
    return handle->current;
}

const struct stack *stack_of_event(struct session *session, const struct event *event,
                                   enum stack_detail detail)
{
    return callchain_resolve_stack(session_frames(session), session_stacks(session), &event->record,
                                   event->task, detail);
}

void push_stack(lua_State *L, const struct stack *stack)
{
    uint64_t key = stack->hash;

    lua_rawgetp(L, LUA_REGISTRYINDEX, &stacks_by_hash);
    for (; lua_rawgeti(L, -1, key) != LUA_TNIL; key++) {
        if (stack_equals(lua_touserdata(L, -1), stack)) {
            lua_replace(L, -2);
            return;
        }
        lua_pop(L, 1);
    }
    lua_pop(L, 1);

    /* A finalizer may reuse the cursor that holds the stack. A string is filled before one runs. */
    size_t size = stack_size(stack->count);
    const char *copy = lua_pushlstring(L, (const char *)stack, size);

    memcpy(lua_newuserdatauv(L, size, 0), copy, size);
    lua_remove(L, -2);
    luaL_setmetatable(L, STACK_TYPE);
    lua_pushvalue(L, -1);
    lua_rawseti(L, -3, key);
    lua_replace(L, -2);
}

void push_callchain(lua_State *L, struct session *session, const struct event *event,
                    bool by_function)
{
    push_stack(L, stack_of_event(session, event, by_function ? BY_FUNCTION : BY_ADDRESS));
}

const struct stack *check_stack(lua_State *L, int index)
{
    return luaL_checkudata(L, index, STACK_TYPE);
}

static int stack_folded(lua_State *L)
{
    const struct stack *stack = check_stack(L, 1);
    bool annotate = lua_toboolean(L, 2);
    luaL_Buffer buffer;
    char *text = luaL_buffinitsize(L, &buffer, stack_fold_room(stack));

    luaL_pushresultsize(&buffer, stack_fold(stack, annotate, text) - text);
    return 1;
}

static int stack_frames(lua_State *L)
{
    const struct stack *stack = check_stack(L, 1);

    lua_settop(L, 1);
    push_frame_table(L);
    lua_createtable(L, stack->count, 0);
    for (size_t i = 0; i < stack->count; i++) {
        push_frame_from(L, 2, stack->frames[i]);
        lua_rawseti(L, -2, i + 1);
    }
    return 1;
}

/* The metatable is hidden, so the first argument is always a stack. The upvalue has the frames. */
static int stack_index(lua_State *L)
{
    static const char *const keys[] = {"truncated", "folded", "frames", NULL};
    const struct stack *stack = lua_touserdata(L, 1);

    if (lua_type(L, 2) == LUA_TNUMBER) {
        lua_Unsigned index = (lua_Unsigned)lua_tointeger(L, 2) - 1;

        if (index >= stack->count)
            return 0;
        push_frame_from(L, lua_upvalueindex(1), stack->frames[index]);
        return 1;
    }

    const char *key = luaL_tolstring(L, 2, NULL);

    if (!strcmp(key, "truncated"))
        lua_pushboolean(L, stack->truncated);
    else if (!strcmp(key, "folded"))
        lua_pushcfunction(L, stack_folded);
    else if (!strcmp(key, "frames"))
        lua_pushcfunction(L, stack_frames);
    else
        return host_no_such_key(L, "a callchain", key, keys);
    return 1;
}

static int stack_length(lua_State *L)
{
    lua_pushinteger(L, check_stack(L, 1)->count);
    return 1;
}

static int stack_next(lua_State *L)
{
    const struct stack *stack = check_stack(L, 1);
    lua_Unsigned index = luaL_optinteger(L, 2, 0);

    if (index >= stack->count)
        return 0;
    lua_pushinteger(L, index + 1);
    push_frame(L, stack->frames[index]);
    return 2;
}

static int stack_pairs(lua_State *L)
{
    lua_pushcfunction(L, stack_next);
    lua_pushvalue(L, 1);
    return 2;
}

static int stack_tostring(lua_State *L)
{
    lua_settop(L, 1);
    return stack_folded(L);
}

/* How much was resolved and opened so far, in this whole process. */
static int counters(lua_State *L)
{
    lua_createtable(L, 0, 2);
    host_set_integer(L, "callchains_resolved", callchains_resolved());
    host_set_integer(L, "binaries_opened", binaries_opened());
    return 1;
}

void bind_stacks(lua_State *L)
{
    static const luaL_Reg metamethods[] = {
        {"__index", stack_index},
        {"__len", stack_length},
        {"__pairs", stack_pairs},
        {"__tostring", stack_tostring},
        {NULL, NULL},
    };

    register_frames(L);
    host_push_weak_table(L);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &stacks_by_hash);
    luaL_newmetatable(L, STACK_TYPE);
    host_set_string(L, "__metatable", STACK_TYPE);
    push_frame_table(L);
    luaL_setfuncs(L, metamethods, 1);
    lua_pop(L, 1);
    lua_pushcfunction(L, counters);
    lua_setfield(L, -2, "counters");
}
