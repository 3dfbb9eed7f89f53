/*
 * The scheduler model, for lua/perf/sched. A thread is a plain table with its names and whatever a
 * script keeps in it; the keys that change with each event are read from the model.
 */
#include "sched/scheduler.h"
#include "bind/handle.h"
#include "bind/histogram.h"

#define MODEL_TYPE "perf.scheduler"

/* The upvalues of each function of a model. */
enum {
    MODEL = 1,
    SESSION,
    THREADS, /* by number */
    ON_THREAD,
    ON_LENGTH,
    ON_CHANGED,
    ON_LOST,
    ON_ENDED,                                             /* and one for each further state */
    STATE_NAMES = ON_ENDED + STATE_COUNT - STATE_RUNNING, /* one for each state, from the first */
    UPVALUES = STATE_NAMES + STATE_COUNT - 1,
};

enum thread_key {
    THREAD_PID,
    THREAD_TID,
    THREAD_STATE,
    THREAD_SINCE,
    THREAD_CPU,
    THREAD_WOKEN,
    THREAD_WAKER,
    THREAD_RUNS,
    THREAD_MISSED_WAKEUPS,
    THREAD_DOUBTFUL,
    THREAD_DOUBTFUL_BLOCKED,
    THREAD_EXIT_TIME,
    THREAD_TOTALS, /* and one for each further state */
};

static const char *const key_names[] = {"pid",
                                        "tid",
                                        "state",
                                        "since",
                                        "cpu",
                                        "woken",
                                        "waker",
                                        "runs",
                                        "missed_wakeups",
                                        "doubtful",
                                        "doubtful_blocked",
                                        "exit_time",
                                        "running",
                                        "runnable",
                                        "sleeping",
                                        "blocked",
                                        "unknown",
                                        NULL};

struct model {
    struct scheduler *scheduler; /* NULL once it is collected */
    const struct handle *handle;
    const struct table *keys;
    lua_State *L; /* that of the call that is under way */
};

static const char *state_name(enum thread_state state)
{
    return state ? key_names[THREAD_TOTALS + state - STATE_RUNNING] : NULL;
}

static void push_thread(lua_State *L, const struct sched_thread *thread)
{
    lua_rawgeti(L, lua_upvalueindex(THREADS), thread->number);
}

static void push_unless(lua_State *L, lua_Integer value, lua_Integer missing)
{
    if (value == missing)
        lua_pushnil(L);
    else
        lua_pushinteger(L, value);
}

static void push_waker(lua_State *L, const struct sched_thread *waker)
{
    if (!waker)
        lua_pushboolean(L, false);
    else if (waker->number)
        push_thread(L, waker);
    else if (waker->tid)
        lua_pushfstring(L, "%s %d", waker->comm ?: "task", (int)waker->tid);
    else
        lua_pushliteral(L, "interrupt");
}

static struct model *check_model(lua_State *L)
{
    struct model *model = lua_touserdata(L, lua_upvalueindex(MODEL));

    if (!model->scheduler || !model->handle->session)
        luaL_error(L, "the session is gone");
    return model;
}

/* In place of SESSION, a thread's __index has the thread. */
static int index_thread(lua_State *L)
{
    const struct model *model = lua_touserdata(L, lua_upvalueindex(MODEL));
    const struct sched_thread *thread = lua_touserdata(L, lua_upvalueindex(SESSION));
    int key = model->scheduler ? keys_find(model->keys, L, 2) : -1;

    switch (key) {
    case -1:
        return 0;
    case THREAD_PID:
    case THREAD_TID:
        lua_pushinteger(L, key == THREAD_PID ? thread->pid : thread->tid);
        break;
    case THREAD_STATE:
        lua_pushstring(L, state_name(thread->state));
        break;
    case THREAD_SINCE:
        lua_pushinteger(L, thread->since);
        break;
    case THREAD_CPU:
        push_unless(L, thread->cpu, NO_CPU);
        break;
    case THREAD_WOKEN:
        lua_pushboolean(L, thread->is_woken);
        break;
    case THREAD_WAKER:
        push_waker(L, thread->waker);
        break;
    case THREAD_RUNS:
        lua_pushinteger(L, thread->runs);
        break;
    case THREAD_MISSED_WAKEUPS:
        lua_pushinteger(L, thread->missed_wakeups);
        break;
    case THREAD_DOUBTFUL:
        lua_pushinteger(L, thread->doubtful);
        break;
    case THREAD_DOUBTFUL_BLOCKED:
        lua_pushinteger(L, thread->doubtful_blocked);
        break;
    case THREAD_EXIT_TIME:
        push_unless(L, thread->exit_time, NEVER);
        break;
    default:
        lua_pushinteger(L, thread->totals[key - THREAD_TOTALS + STATE_RUNNING]);
    }
    return 1;
}

/* A hook may call the model from a coroutine, which takes over model->L meanwhile. */
static void call_hook(struct model *model, int arguments)
{
    lua_State *L = model->L;

    lua_call(L, arguments, 0);
    model->L = L;
}

static lua_State *begin_hook(const struct model *model, int hook, const struct sched_thread *thread)
{
    lua_pushvalue(model->L, lua_upvalueindex(hook));
    push_thread(model->L, thread);
    return model->L;
}

static void appeared(void *data, struct sched_thread *thread)
{
    lua_State *L = ((struct model *)data)->L;

    lua_pushvalue(L, lua_upvalueindex(ON_THREAD));
    lua_pushvalue(L, lua_upvalueindex(MODEL));
    lua_pushlightuserdata(L, thread);
    lua_pushvalue(L, lua_upvalueindex(THREADS));
    lua_pushcclosure(L, index_thread, THREADS);
    lua_call(L, 1, 1);
    lua_rawseti(L, lua_upvalueindex(THREADS), thread->number);
}

static void renamed(void *data, struct sched_thread *thread)
{
    lua_State *L = ((struct model *)data)->L;

    push_thread(L, thread);
    host_set_string(L, "comm", thread->comm);
    lua_getfield(L, -1, "names");
    lua_pushboolean(L, true);
    lua_setfield(L, -2, thread->comm);
    lua_pop(L, 2);
}

static void ended(void *data, struct sched_thread *thread, int64_t stop, enum thread_state next)
{
    lua_State *L = begin_hook(data, ON_ENDED + (int)thread->state - STATE_RUNNING, thread);

    lua_pushinteger(L, thread->since);
    lua_pushinteger(L, stop);
    lua_pushvalue(L, lua_upvalueindex(STATE_NAMES + (int)next));
    call_hook(data, 4);
}

static const char *length_name(unsigned length)
{
    return length == LENGTH_WOKEN     ? "woken"
           : length == LENGTH_OFF_CPU ? "off_cpu"
                                      : state_name(length);
}

/* Adds a stretch to its histogram. Lua is needed only to create or grow the histogram. */
static void measured(void *data, struct sched_thread *thread, unsigned length, int64_t start,
                     int64_t stop)
{
    if (thread->lengths[length] && histogram_add_within(thread->lengths[length], stop - start))
        return;

    lua_State *L = begin_hook(data, ON_LENGTH, thread);

    lua_pushstring(L, length_name(length));
    lua_pushinteger(L, start);
    lua_pushinteger(L, stop);
    lua_call(L, 4, 1);

    struct histogram *histogram = luaL_checkudata(L, -1, HISTOGRAM_TYPE);

    lua_rawsetp(L, lua_upvalueindex(THREADS), histogram); /* to keep it alive */
    thread->lengths[length] = histogram;
}

static void changed(void *data, struct sched_thread *thread)
{
    lua_pushinteger(begin_hook(data, ON_CHANGED, thread), thread->since);
    call_hook(data, 2);
}

static void lost(void *data, int64_t start, int64_t stop, uint64_t count, int32_t cpu)
{
    lua_State *L = ((struct model *)data)->L;

    lua_pushvalue(L, lua_upvalueindex(ON_LOST));
    lua_pushinteger(L, start);
    lua_pushinteger(L, stop);
    lua_pushinteger(L, (lua_Integer)count);
    push_unless(L, cpu, NO_CPU);
    call_hook(data, 4);
}

static void sampled(void *data, struct sched_thread *thread)
{
    const struct model *model = data;

    push_thread(model->L, thread);
    push_callchain(model->L, model->handle->session, model->handle->current, true);
    lua_setfield(model->L, -2, "next_stack");
    lua_pop(model->L, 1);
}

static void left(void *data, struct sched_thread *thread)
{
    lua_State *L = ((struct model *)data)->L;

    push_thread(L, thread);
    lua_getfield(L, -1, "next_stack");
    lua_setfield(L, -2, "stack");
    lua_pushnil(L);
    lua_setfield(L, -2, "next_stack");
    lua_pop(L, 1);
}

static struct scheduler *enter_model(lua_State *L)
{
    struct model *model = check_model(L);

    model->L = L;
    return model->scheduler;
}

/* A handler with no arguments, which reads the event where it lies. */
#define HANDLER(name)                                                   \
    static int on_##name(lua_State *L)                                  \
    {                                                                   \
        struct model *model = check_model(L);                           \
                                                                        \
        model->L = L;                                                   \
        if (model->handle->current)                                     \
            scheduler_##name(model->scheduler, model->handle->current); \
        return 0;                                                       \
    }

HANDLER(switch)
HANDLER(wake)
HANDLER(stack)
HANDLER(sight)
HANDLER(record)

static int recorded(lua_State *L)
{
    push_thread(L, scheduler_recorded(enter_model(L), (int32_t)luaL_checkinteger(L, 1),
                                      (int32_t)luaL_checkinteger(L, 2), lua_tostring(L, 3)));
    return 1;
}

static int named(lua_State *L)
{
    push_thread(
        L, scheduler_named(enter_model(L), (int32_t)luaL_checkinteger(L, 1), lua_tostring(L, 2)));
    return 1;
}

static int finish(lua_State *L)
{
    scheduler_finish(enter_model(L));
    return 0;
}

static int now(lua_State *L)
{
    lua_pushinteger(L, scheduler_now(check_model(L)->scheduler));
    return 1;
}

static int is_system_wide(lua_State *L)
{
    lua_pushboolean(L, scheduler_is_system_wide(check_model(L)->scheduler));
    return 1;
}

/* Pushes the listener's function of that name, to be an upvalue. False if it has none. */
static bool push_hook(lua_State *L, const char *name)
{
    lua_getfield(L, 2, name);
    return lua_toboolean(L, -1);
}

static int new_model(lua_State *L)
{
    static const luaL_Reg functions[] = {{"on_switch", on_switch},
                                         {"on_wake", on_wake},
                                         {"on_stack", on_stack},
                                         {"on_sight", on_sight},
                                         {"on_record", on_record},
                                         {"recorded", recorded},
                                         {"named", named},
                                         {"finish", finish},
                                         {"now", now},
                                         {"is_system_wide", is_system_wide},
                                         {NULL, NULL}};
    const struct handle *handle = check_handle(L, 1);
    struct sched_options options = {
        .has_switches = host_get_boolean(L, 3, "switches"),
        .has_switch_records = host_get_boolean(L, 3, "switch_records"),
        .has_wakeup_new = host_get_boolean(L, 3, "wakeup_new"),
        .has_switch_stacks = host_get_boolean(L, 3, "switch_stacks"),
        .has_all_wakeups = host_get_boolean(L, 3, "all_wakeups"),
        .keeps_wakers = host_get_boolean(L, 2, "wakers"),
    };
    struct sched_hooks hooks = {
        .appeared = appeared, .renamed = renamed, .measured = measured, .sampled = sampled};

    hooks.left = host_get_boolean(L, 3, "stacks") ? left : NULL;
    lua_settop(L, 5);
    lua_getfield(L, 3, "lengths");
    for (unsigned length = STATE_RUNNING; length < LENGTH_COUNT; length++)
        options.measured |= host_get_boolean(L, 6, length_name(length)) << length;
    luaL_checkstack(L, UPVALUES + LUA_MINSTACK, NULL);
    luaL_newlibtable(L, functions);

    struct model *model = hooks.data = host_new_object(L, sizeof(*model), 1, MODEL_TYPE);

    model->handle = handle;
    model->keys = keys_new(L, key_names);
    lua_setiuservalue(L, -2, 1);
    lua_pushvalue(L, 1);
    lua_newtable(L);
    lua_pushvalue(L, 4);
    lua_pushvalue(L, 5);
    hooks.changed = push_hook(L, "changed") ? changed : NULL;
    hooks.lost = push_hook(L, "lost") ? lost : NULL;
    for (int state = STATE_RUNNING; state < STATE_COUNT; state++)
        hooks.ended[state] = push_hook(L, state_name(state)) ? ended : NULL;
    for (int state = 0; state < STATE_COUNT; state++)
        lua_pushstring(L, state_name(state));
    model->scheduler = scheduler_new(handle->session, &options, &hooks);
    luaL_setfuncs(L, functions, UPVALUES);
    return 1;
}

static int collect_model(lua_State *L)
{
    g_clear_pointer(&((struct model *)lua_touserdata(L, 1))->scheduler, scheduler_free);
    return 0;
}

void bind_sched(lua_State *L)
{
    luaL_newmetatable(L, MODEL_TYPE);
    lua_pushcfunction(L, collect_model);
    lua_setfield(L, -2, "__gc");
    lua_pop(L, 1);
    lua_pushcfunction(L, new_model);
    lua_setfield(L, -2, "scheduler");
    host_push_strings(L, key_names, G_N_ELEMENTS(key_names) - 1);
    lua_setfield(L, -2, "thread_keys");
}
