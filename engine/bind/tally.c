/* core.stacks.tally(): the weights of a profile, and the methods that add to them. */
#include "bind/stacks.h"

#define TALLY_TYPE "perf.tally"

/*
 * The kernel takes longer to list its symbols than a short recording takes to read. So the first
 * samples that need them wait, while another thread gets them. How many does not depend on timing.
 */
enum {
    POSTPONED_BYTES = 8 << 20
};

struct postponed {
    struct event event;
    char *group;
    uint64_t weight;
    uint8_t bytes[];
};

struct lua_tally {
    struct tally tally;
    GQueue postponed;
    size_t postponed_bytes; /* so far, ever */

    /* What its sampler was given. The handle is its user value. */
    const struct handle *handle;
    enum stack_detail detail;
    bool counts;
};

static struct lua_tally *usable(lua_State *L, struct lua_tally *self)
{
    if (!self->tally.entries || (self->handle && !self->handle->session))
        luaL_error(L, "the profile is gone");
    return self;
}

static void postponed_free(void *data)
{
    struct postponed *sample = data;

    task_unref(sample->event.task);
    g_free(sample->group);
    g_free(sample);
}

static void add_sample(struct lua_tally *self, const struct event *event, const char *group,
                       uint64_t weight)
{
    tally_add(&self->tally, group, stack_of_event(self->handle->session, event, self->detail),
              (struct weights){weight, 1});
}

static void catch_up(struct lua_tally *self)
{
    for (struct postponed *sample; (sample = g_queue_pop_head(&self->postponed));
         postponed_free(sample))
        add_sample(self, &sample->event, sample->group, sample->weight);
}

struct tally *check_tally(lua_State *L)
{
    struct lua_tally *self = usable(L, luaL_checkudata(L, 1, TALLY_TYPE));

    catch_up(self);
    tally_flush(&self->tally);
    return &self->tally;
}

static void postpone(struct lua_tally *self, const struct event *event, const char *group,
                     uint64_t weight)
{
    struct postponed *sample = g_malloc(sizeof(*sample) + event->record.size);

    *sample = (struct postponed){*event, g_strdup(group), weight};
    sample->event.record.bytes = memcpy(sample->bytes, event->record.bytes, event->record.size);
    task_ref(event->task);
    g_queue_push_tail(&self->postponed, sample);
    binaries_preload_kernel(event->task->binaries);
    self->postponed_bytes += sizeof(*sample) + event->record.size;
    if (self->postponed_bytes >= POSTPONED_BYTES)
        catch_up(self);
}

static int new_tally(lua_State *L)
{
    struct lua_tally *self = host_new_object(L, sizeof(*self), 1, TALLY_TYPE);

    tally_init(&self->tally);
    return 1;
}

static int free_tally(lua_State *L)
{
    struct lua_tally *self = luaL_checkudata(L, 1, TALLY_TYPE);

    g_queue_clear_full(&self->postponed, postponed_free);
    tally_clear(&self->tally);
    return 0;
}

static int length(lua_State *L)
{
    lua_pushinteger(L, check_tally(L)->entries->len);
    return 1;
}

/* tally:add(group, stack, weight) */
static int add(lua_State *L)
{
    tally_add(check_tally(L), luaL_checkstring(L, 2), luaL_checkudata(L, 3, STACK_TYPE),
              (struct weights){luaL_checkinteger(L, 4), 0});
    return 0;
}

/* tally:add_line(line, weight, second) */
static int add_line(lua_State *L)
{
    tally_add(check_tally(L), luaL_checkstring(L, 2), NULL,
              (struct weights){luaL_checkinteger(L, 3), luaL_optinteger(L, 4, 0)});
    return 0;
}

static int add_current_sample(lua_State *L)
{
    const char *name = luaL_optstring(L, 1, NULL), *group = !name ? "" : *name ? name : "[unnamed]";
    struct lua_tally *self = usable(L, lua_touserdata(L, lua_upvalueindex(1)));
    const struct event *event = check_current_sample(L, self->handle);
    bool has_period = event->period || event->record.type->period_offset;
    uint64_t weight = self->counts || !has_period ? 1 : event->period;

    if (self->postponed_bytes < POSTPONED_BYTES &&
        record_cpumode(&event->record) == PERF_RECORD_MISC_KERNEL)
        postpone(self, event, group, weight);
    else
        add_sample(self, event, group, weight);
    return 0;
}

/* tally:sampler(session, counts, detail): function(group or nil), which adds the current sample */
static int sampler(lua_State *L)
{
    static const char *const details[] = {"address", "function", "binary", NULL};
    struct lua_tally *self = luaL_checkudata(L, 1, TALLY_TYPE);

    luaL_argcheck(L, !self->handle, 1, "it has a sampler");
    self->counts = lua_toboolean(L, 3);
    self->detail = luaL_checkoption(L, 4, "function", details);
    self->handle = check_handle(L, 2);
    lua_settop(L, 2);
    lua_setiuservalue(L, 1, 1);
    lua_pushcclosure(L, add_current_sample, 1);
    return 1;
}

/* core.stacks.label(text) */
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

void open_tallies(lua_State *L)
{
    static const luaL_Reg functions[] = {{"tally", new_tally}, {"label", label}, {NULL, NULL}};
    static const luaL_Reg methods[] = {{"__gc", free_tally},   {"__len", length},    {"add", add},
                                       {"add_line", add_line}, {"sampler", sampler}, {NULL, NULL}};

    luaL_setfuncs(L, functions, 0);
    host_register_methods(L, TALLY_TYPE, methods);
    host_register_methods(L, TALLY_TYPE, tally_views);
}
