/* The recorder, for lua/perf/record, which decides what to open and to write. */
#include "bind/bindings.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "bind/recorder_system.h"
#include "record/drain.h"
#include "record/probe_guard.h"

#define RECORDER "perf.recorder"

struct recorder {
    struct drain_plan plan;    /* descriptors is NULL once it is closed */
    struct drain *drain;       /* from start() to stop() */
    struct probe_guard *guard; /* or NULL */
    int live_input;            /* the reading end of a live feed, or -1 */
};

static struct recorder *check_recorder(lua_State *L)
{
    struct recorder *recorder = luaL_checkudata(L, 1, RECORDER);

    luaL_argcheck(L, recorder->plan.descriptors, 1, "the recorder is closed");
    return recorder;
}

static size_t check_index(lua_State *L, int index, size_t count)
{
    lua_Integer position = luaL_checkinteger(L, index);

    luaL_argcheck(L, position >= 1 && (size_t)position <= count, index, "out of range");
    return position - 1;
}

/* All zeros for nil. */
static struct perf_event_attr check_attr(lua_State *L, int index)
{
    struct perf_event_attr attr = {0};
    size_t size;
    const char *bytes = luaL_optlstring(L, index, "", &size);

    memcpy(&attr, bytes, MIN(size, sizeof(attr)));
    return attr;
}

/* The value at index has been checked to be a table, so this raises nothing. */
static GArray *integers_at(lua_State *L, int index)
{
    GArray *array = g_array_new(false, false, sizeof(int));

    for (size_t i = 1; i <= lua_rawlen(L, index); i++) {
        lua_rawgeti(L, index, i);
        g_array_append_vals(array, &(int){lua_tointeger(L, -1)}, 1);
        lua_pop(L, 1);
    }
    return array;
}

/* Nothing for 0; otherwise the errno's name and its message. */
static int push_errno(lua_State *L, int error)
{
    if (!error)
        return 0;
    lua_pushstring(L, strerrorname_np(error) ?: "EUNKNOWN");
    lua_pushstring(L, g_strerror(error));
    return 2;
}

/* core.record.recorder(cpus, threads, event_count, [workers]) */
static int recorder_new(lua_State *L)
{
    luaL_checktype(L, 1, LUA_TTABLE);
    luaL_checktype(L, 2, LUA_TTABLE);

    size_t events = luaL_checkinteger(L, 3);
    size_t workers = luaL_optinteger(L, 4, g_get_num_processors());
    struct recorder *recorder = host_new_object(L, sizeof(*recorder), 1, RECORDER);

    *recorder = (struct recorder){.plan.file = -1, .live_input = -1};

    g_autoptr(GArray) cpus = integers_at(L, 1), threads = integers_at(L, 2);

    recorder->plan.descriptors = descriptors_new(cpus, threads, events, workers);
    return 1;
}

/* recorder:map(attr, ring_size) -> errno, message */
static int recorder_map(lua_State *L)
{
    struct descriptors *descriptors = check_recorder(L)->plan.descriptors;
    struct perf_event_attr attr = check_attr(L, 2);

    return push_errno(L, descriptors_map(descriptors, &attr, luaL_checkinteger(L, 3)));
}

/* recorder:set_event(index, setup) */
static int recorder_set_event(lua_State *L)
{
    struct descriptors *descriptors = check_recorder(L)->plan.descriptors;
    size_t event = check_index(L, 2, descriptors->event_count);

    luaL_checktype(L, 3, LUA_TTABLE);
    lua_getfield(L, 3, "attr");

    struct event_setup setup = {
        .attr = check_attr(L, -1),
        .leader = MIN((size_t)host_get_integer(L, 3, "leader", 0) - 1, event),
        .cgroup = (int)host_get_integer(L, 3, "cgroup", -1),
        .is_delayed = host_get_boolean(L, 3, "is_delayed"),
        .skips_recorder = host_get_boolean(L, 3, "skips_recorder"),
        .subject_offset = host_get_integer(L, 3, "subject_offset", 0),
    };

    if (lua_getfield(L, 3, "cpus") == LUA_TTABLE)
        setup.cpus = integers_at(L, lua_gettop(L));
    if (lua_getfield(L, 3, "filter") == LUA_TSTRING)
        setup.filter = g_strdup(lua_tostring(L, -1));
    descriptors_set_event(descriptors, event, &setup);
    return 0;
}

static int recorder_drop_thread(lua_State *L)
{
    struct descriptors *descriptors = check_recorder(L)->plan.descriptors;

    descriptors_drop_thread(descriptors, check_index(L, 2, descriptors->thread_count));
    return 0;
}

/* recorder:open() -> errno, message, event, thread, is_of_filter */
static int recorder_open(lua_State *L)
{
    struct refusal refusal = descriptors_open(check_recorder(L)->plan.descriptors);

    if (!push_errno(L, refusal.error))
        return 0;
    lua_pushinteger(L, refusal.event + 1);
    lua_pushinteger(L, refusal.thread + 1);
    lua_pushboolean(L, refusal.is_of_filter);
    return 5;
}

/* recorder:ids(event) -> the ids, packed as perf.data lists them */
static int recorder_ids(lua_State *L)
{
    struct descriptors *descriptors = check_recorder(L)->plan.descriptors;
    g_autoptr(GArray) ids =
        descriptors_ids(descriptors, check_index(L, 2, descriptors->event_count));

    lua_pushlstring(L, ids->data, ids->len * sizeof(uint64_t));
    return 1;
}

/* recorder:guard_probes(cpus, threads, tracepoint_ids) */
static int recorder_guard_probes(lua_State *L)
{
    struct recorder *recorder = check_recorder(L);

    luaL_argcheck(L, !recorder->guard, 1, "its probes are guarded");
    for (int i = 2; i <= 4; i++)
        luaL_checktype(L, i, LUA_TTABLE);

    g_autoptr(GArray) cpus = integers_at(L, 2), threads = integers_at(L, 3),
                      ids = integers_at(L, 4);

    recorder->guard = probe_guard_new(cpus, threads, ids);
    return 0;
}

static int recorder_enable(lua_State *L)
{
    descriptors_enable(check_recorder(L)->plan.descriptors);
    return 0;
}

static int recorder_enable_delayed(lua_State *L)
{
    descriptors_enable_delayed(check_recorder(L)->plan.descriptors);
    return 0;
}

static int recorder_save_to(lua_State *L)
{
    check_recorder(L)->plan.file = host_duplicate_file(L, 2);
    return 0;
}

static struct bytes check_bytes(lua_State *L, int index)
{
    struct bytes bytes;

    bytes.data = (const uint8_t *)luaL_checklstring(L, index, &bytes.size);
    return bytes;
}

/* recorder:feed_to(file, head) */
static int recorder_feed_to(lua_State *L)
{
    struct drain_plan *plan = &check_recorder(L)->plan;
    struct bytes head = check_bytes(L, 3);

    plan->feed = feed_new(host_duplicate_file(L, 2), head, plan->descriptors, false);
    return 0;
}

/* recorder:feed_live(head) -> the path for a session to open */
static int recorder_feed_live(lua_State *L)
{
    struct recorder *recorder = check_recorder(L);
    struct bytes head = check_bytes(L, 2);
    int ends[2];

    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK))
        return luaL_error(L, "cannot make a pipe: %s", g_strerror(errno));
    recorder->live_input = ends[0];
    recorder->plan.feed = feed_new(ends[1], head, recorder->plan.descriptors, true);
    lua_pushfstring(L, "/dev/fd/%d", ends[0]);
    return 1;
}

/* recorder:draw_from(producer), a userdata that begins with a pointer to a struct producer */
static int recorder_draw_from(lua_State *L)
{
    struct recorder *recorder = check_recorder(L);

    luaL_checktype(L, 2, LUA_TUSERDATA);
    recorder->plan.producer = *(struct producer **)lua_touserdata(L, 2);
    lua_settop(L, 2);
    lua_setiuservalue(L, 1, 1);
    return 0;
}

/* recorder:unwind(records, backlog, has_report), with the records of what is already running */
static int recorder_unwind(lua_State *L)
{
    struct drain_plan *plan = &check_recorder(L)->plan;

    plan->unwinding = unwinding_new(plan->descriptors, check_bytes(L, 2), luaL_checkinteger(L, 3));
    if (lua_toboolean(L, 4))
        unwinding_expect_report(plan->unwinding);
    return 0;
}

/* recorder:start(pids, settings) */
static int recorder_start(lua_State *L)
{
    struct recorder *recorder = check_recorder(L);
    struct drain_plan *plan = &recorder->plan;

    luaL_argcheck(L, !plan->pids, 1, "it has been started");
    luaL_checktype(L, 2, LUA_TTABLE);
    luaL_checktype(L, 3, LUA_TTABLE);
    plan->count_interval_ms = (int)host_get_integer(L, 3, "count_interval_ms", 0);
    plan->compression = (int)host_get_integer(L, 3, "compression", 0);
    plan->delay_ms = host_get_integer(L, 3, "delay_ms", 0);
    plan->duration_ms = host_get_integer(L, 3, "duration_ms", 0);
    plan->max_size = host_get_integer(L, 3, "max_size", 0);
    plan->family = (struct family_rules){
        .starts_at_exec = host_get_boolean(L, 3, "starts_at_exec"),
        .inherits = host_get_boolean(L, 3, "inherits"),
        .keeps_its_doings = host_get_boolean(L, 3, "keeps_its_doings"),
    };
    plan->pids = integers_at(L, 2);
    recorder->drain = drain_start(plan);
    return 0;
}

static struct recorder *check_started(lua_State *L)
{
    struct recorder *recorder = check_recorder(L);

    luaL_argcheck(L, recorder->drain, 1, "it has not been started");
    return recorder;
}

static int recorder_wait(lua_State *L)
{
    struct drain *drain = check_started(L)->drain;
    struct host *host = host_of(L);

    host_unlock(host);
    drain_wait(drain);
    host_lock(host);
    return 0;
}

static const char *error_text(int error)
{
    return error ? g_strerror(error) : NULL;
}

static void push_binaries(lua_State *L, GHashTable *binaries)
{
    GHashTableIter iterator;
    void *path, *value;

    lua_newtable(L);
    for (g_hash_table_iter_init(&iterator, binaries);
         g_hash_table_iter_next(&iterator, &path, &value);) {
        const struct build_id *id = value;

        lua_pushlstring(L, (const char *)id->bytes, id->size);
        lua_setfield(L, -2, path);
    }
}

static int recorder_stop(lua_State *L)
{
    static const char *const ends[] = {[DRAIN_TARGET_ENDED] = "target",
                                       [DRAIN_TIME_IS_UP] = "duration",
                                       [DRAIN_FILE_IS_FULL] = "size"};
    struct recorder *recorder = check_started(L);
    const struct drain_totals *totals = drain_stop(recorder->drain);
    struct feed *feed = recorder->plan.feed;
    int feed_failure = feed ? feed_finish(feed) : 0;

    lua_newtable(L);
    host_set_string(L, "ended_by", ends[totals->end]);
    lua_pushnumber(L, (lua_Number)totals->ended_at / G_USEC_PER_SEC);
    lua_setfield(L, -2, "ended_at");
    host_set_integer(L, "compression_ratio", totals->compression_ratio);
    host_set_integer(L, "probe_lapses", recorder->guard ? probe_guard_lapses(recorder->guard) : 0);
    host_set_integer(L, "samples", totals->samples);
    host_set_integer(L, "lost", totals->lost);
    host_set_integer(L, "dropped", feed ? feed_dropped(feed) : 0);
    host_set_string(L, "file_error", error_text(totals->file_error));
    host_set_string(L, "feed_error", error_text(feed_failure == EPIPE ? 0 : feed_failure));
    push_binaries(L, totals->binaries);
    lua_setfield(L, -2, "binaries");
    return 1;
}

static int recorder_close(lua_State *L)
{
    struct recorder *recorder = luaL_checkudata(L, 1, RECORDER);
    struct drain_plan *plan = &recorder->plan;

    if (!plan->descriptors)
        return 0;
    g_clear_pointer(&recorder->drain, drain_free);
    g_clear_pointer(&plan->unwinding, unwinding_free);
    g_clear_pointer(&recorder->guard, probe_guard_free);
    g_clear_pointer(&plan->feed, feed_free);
    g_clear_pointer(&plan->descriptors, descriptors_free);
    g_clear_pointer(&plan->pids, g_array_unref);
    if (plan->file >= 0)
        close(plan->file);
    if (recorder->live_input >= 0)
        close(recorder->live_input);
    return 0;
}

static const luaL_Reg recorder_methods[] = {
    {"map", recorder_map},
    {"set_event", recorder_set_event},
    {"drop_thread", recorder_drop_thread},
    {"open", recorder_open},
    {"ids", recorder_ids},
    {"guard_probes", recorder_guard_probes},
    {"save_to", recorder_save_to},
    {"feed_to", recorder_feed_to},
    {"feed_live", recorder_feed_live},
    {"draw_from", recorder_draw_from},
    {"unwind", recorder_unwind},
    {"start", recorder_start},
    {"enable", recorder_enable},
    {"enable_delayed", recorder_enable_delayed},
    {"wait", recorder_wait},
    {"stop", recorder_stop},
    {"close", recorder_close},
    {"__gc", recorder_close},
    {NULL, NULL},
};

static const luaL_Reg functions[] = {
    {"recorder", recorder_new},
    {NULL, NULL},
};

void bind_record(lua_State *L)
{
    host_register_methods(L, RECORDER, recorder_methods);
    luaL_setfuncs(L, functions, 0);
    open_recorder_system(L);
}
