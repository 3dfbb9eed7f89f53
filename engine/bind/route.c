/* The values that a handler can be called with. lua/perf/meta/dispatch.lua lists them. */
#include "bind/route.h"

#include "base/clock.h"
#include "bind/event.h"

/* The one `e` that all the handlers of an event get. The integers are anchors. */
struct shared_event {
    uint64_t serial; /* of the event at `e` */
    const struct pin *pin_data;
    int e, pin, metatable;
};

struct source {
    struct value value;
    const struct field *field;
    enum event_key key;
    uint16_t flag; /* a bit of misc */
    int anchor;    /* a constant, a function, a table, or what stands for an unknown key */
    struct shared_event *shared;

    struct source **members; /* of a table */
    int member_count;
    int name; /* the anchored key of a member */
    bool has_comm;
    char comm[TASK_COMM_LEN]; /* of a member: the name that its table has now */
};

struct builder {
    struct dispatch *dispatch;
    const struct record *record;
    struct shared_event *shared; /* NULL until a handler needs it */
};

static inline struct source *source_of(struct value *value)
{
    return (struct source *)value;
}

static void push_constant(const struct dispatch *dispatch, struct value *value)
{
    lua_pushvalue(dispatch->L, source_of(value)->anchor);
}

static void push_result(const struct dispatch *dispatch, struct value *value)
{
    push_constant(dispatch, value);
    lua_call(dispatch->L, 0, 1);
}

static void push_key(const struct dispatch *dispatch, struct value *value)
{
    if (!push_basic_key(dispatch->L, dispatch->event, source_of(value)->key))
        push_constant(dispatch, value);
}

/* The keys that nearly every handler reads are spared the choice among all. */
#define PUSH_ONE_KEY(function, key)                                            \
    static void function(const struct dispatch *dispatch, struct value *value) \
    {                                                                          \
        if (!push_basic_key(dispatch->L, dispatch->event, key))                \
            push_constant(dispatch, value);                                    \
    }
PUSH_ONE_KEY(push_time, KEY_TIME)
PUSH_ONE_KEY(push_tid, KEY_TID)

static uint64_t time_or_zero(const struct event *event)
{
    return event->record.time == NO_TIME ? 0 : event->record.time;
}

static void push_seconds(const struct dispatch *dispatch, struct value *value G_GNUC_UNUSED)
{
    lua_pushinteger(dispatch->L, (lua_Integer)(time_or_zero(dispatch->event) / NS_PER_SECOND));
}

static void push_nanoseconds(const struct dispatch *dispatch, struct value *value G_GNUC_UNUSED)
{
    lua_pushinteger(dispatch->L, (lua_Integer)(time_or_zero(dispatch->event) % NS_PER_SECOND));
}

static void push_payload_field(const struct dispatch *dispatch, struct value *value)
{
    const struct record *record = &dispatch->event->record;

    push_field(dispatch->L, source_of(value)->field, sample_raw(record), record->swap);
}

static void push_integer_field(const struct dispatch *dispatch, struct value *value)
{
    const struct record *record = &dispatch->event->record;
    const struct field *field = source_of(value)->field;
    struct bytes payload = sample_raw(record);

    if (payload.data && (uint64_t)field->offset + field->element_size <= payload.size)
        lua_pushinteger(dispatch->L,
                        field_integer(field, payload.data + field->offset, record->swap));
    else
        lua_pushnil(dispatch->L);
}

static void push_flag(const struct dispatch *dispatch, struct value *value)
{
    lua_pushboolean(dispatch->L, dispatch->event->record.misc & source_of(value)->flag);
}

static void push_event_object(const struct dispatch *dispatch, struct value *value)
{
    lua_State *L = dispatch->L;
    const struct event *event = dispatch->event;
    struct shared_event *shared = source_of(value)->shared;

    if (shared->serial == dispatch->serial) {
        lua_pushvalue(L, shared->e);
        return;
    }
    if (!shared->pin_data || shared->pin_data->task != event->task) {
        shared->pin_data = push_pin(L, DISPATCH_SESSION, event->task);
        lua_replace(L, shared->pin);
    }
    push_event(L, event, shared->pin_data, shared->pin, shared->metatable);
    lua_copy(L, -1, shared->e);
    shared->serial = dispatch->serial;
}

static void push_fields_object(const struct dispatch *dispatch, struct value *value)
{
    push_event_object(dispatch, value);
    lua_pop(dispatch->L, 1);
    push_fields_of_event(dispatch->L, source_of(value)->shared->e);
}

/* False if the member has that name already. */
static inline bool take_comm(struct source *member, const struct task *task)
{
    if (member->has_comm && memcmp(member->comm, task->comm, TASK_COMM_LEN) == 0)
        return false;
    member->has_comm = task->comm_length < TASK_COMM_LEN;
    memcpy(member->comm, task->comm, TASK_COMM_LEN);
    return true;
}

static void push_refilled(const struct dispatch *dispatch, struct value *value)
{
    lua_State *L = dispatch->L;
    const struct source *table = source_of(value);

    lua_pushvalue(L, table->anchor);
    for (int i = 0; i < table->member_count; i++) {
        struct source *member = table->members[i];

        if (member->key == KEY_COMM && !take_comm(member, dispatch->event->task))
            continue;
        lua_pushvalue(L, member->name);
        member->value.push(dispatch, &member->value);
        lua_settable(L, -3);
    }
}

/* Each of these completes a source from its description, which is on top of the stack. */

static int anchor_field(struct builder *builder, const char *key)
{
    lua_getfield(builder->dispatch->L, -1, key);
    return dispatch_anchor(builder->dispatch);
}

static void read_anchored(struct builder *builder, struct source *source)
{
    source->anchor = anchor_field(builder, "value");
}

static void read_key(struct builder *builder, struct source *source)
{
    lua_State *L = builder->dispatch->L;

    read_anchored(builder, source);

    int key = keys_find(host_of(L)->event_keys, L, anchor_field(builder, "name"));

    if (!is_basic_key(key))
        luaL_error(L, "only a basic key can be passed as a value");
    source->key = key;
    if (key == KEY_TIME || key == KEY_TID)
        source->value.push = key == KEY_TIME ? push_time : push_tid;
}

static void read_field(struct builder *builder, struct source *source)
{
    lua_State *L = builder->dispatch->L;
    const char *name = lua_tostring(L, anchor_field(builder, "name"));
    const struct event_type *type = builder->record->type;

    if (!type->tracepoint || !(source->field = tracepoint_field(type->tracepoint, name)))
        luaL_error(L, "these samples of %s have no field '%s'", type->name, name);
    else if (source->field->shape == FIELD_INTEGER && !source->field->is_dynamic)
        source->value.push = push_integer_field;
}

static void read_flag(struct builder *builder, struct source *source)
{
    const char *name = lua_tostring(builder->dispatch->L, anchor_field(builder, "name"));

    source->flag = g_str_equal(name, "out") ? PERF_RECORD_MISC_SWITCH_OUT
                                            : PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
}

static void read_object(struct builder *builder, struct source *source)
{
    struct dispatch *dispatch = builder->dispatch;

    if (!builder->shared) {
        builder->shared = dispatch_allocate(dispatch, sizeof(*builder->shared));
        lua_pushnil(dispatch->L);
        lua_pushnil(dispatch->L);
        luaL_getmetatable(dispatch->L, EVENT_TYPE);
        builder->shared->metatable = dispatch_anchor(dispatch);
        builder->shared->pin = dispatch_anchor(dispatch);
        builder->shared->e = dispatch_anchor(dispatch);
    }
    source->shared = builder->shared;
}

static struct source *read_source(struct builder *builder);

static void read_table(struct builder *builder, struct source *source)
{
    lua_State *L = builder->dispatch->L;

    read_anchored(builder, source);
    lua_getfield(L, -1, "members");
    source->member_count = (int)luaL_len(L, -1);
    source->members =
        dispatch_allocate(builder->dispatch, source->member_count * sizeof(struct source *));
    for (int i = 0; i < source->member_count; i++) {
        lua_geti(L, -1, i + 1);
        source->members[i] = read_source(builder);
        source->members[i]->name = anchor_field(builder, "as");
        lua_pop(L, 1);
    }
    lua_pop(L, 1);
}

static const struct kind {
    const char *name;
    void (*push)(const struct dispatch *dispatch, struct value *value);
    void (*read)(struct builder *builder, struct source *source);
} kinds[] = {
    {"event", push_event_object, read_object},
    {"fields", push_fields_object, read_object},
    {"key", push_key, read_key},
    {"field", push_payload_field, read_field},
    {"flag", push_flag, read_flag},
    {"seconds", push_seconds, NULL},
    {"nanoseconds", push_nanoseconds, NULL},
    {"constant", push_constant, read_anchored},
    {"result", push_result, read_anchored},
    {"table", push_refilled, read_table},
};

static struct source *read_source(struct builder *builder)
{
    lua_State *L = builder->dispatch->L;
    struct source *source = dispatch_allocate(builder->dispatch, sizeof(*source));
    const struct kind *kind = kinds;

    lua_getfield(L, -1, "kind");
    while (g_strcmp0(kind->name, lua_tostring(L, -1)) != 0)
        if (++kind == kinds + G_N_ELEMENTS(kinds))
            luaL_error(L, "no such kind of value");
    lua_pop(L, 1);
    source->value.push = kind->push;
    if (kind->read)
        kind->read(builder, source);
    return source;
}

static struct handler read_handler(struct builder *builder)
{
    lua_State *L = builder->dispatch->L;
    struct handler handler = {.function = anchor_field(builder, "call")};

    lua_getfield(L, -1, "values");
    handler.value_count = (int)luaL_len(L, -1);
    handler.values =
        dispatch_allocate(builder->dispatch, handler.value_count * sizeof(struct value *));
    for (int i = 0; i < handler.value_count; i++) {
        lua_geti(L, -1, i + 1);
        handler.values[i] = &read_source(builder)->value;
        lua_pop(L, 1);
    }
    lua_pop(L, 1);
    return handler;
}

const struct route *route_new(struct dispatch *dispatch, const struct record *record)
{
    static const struct route nowhere;
    lua_State *L = dispatch->L;
    struct builder builder = {.dispatch = dispatch, .record = record};

    if (!record_kind_name(record->kind))
        return &nowhere;
    lua_pushvalue(L, DISPATCH_ROUTER);
    if (record->kind == RECORD_SAMPLE)
        push_event_type(L, DISPATCH_SESSION, record->type);
    else
        lua_pushstring(L, record_kind_name(record->kind));
    lua_call(L, 1, 1);

    int count = (int)luaL_len(L, -1);
    struct route *route =
        dispatch_allocate(dispatch, sizeof(*route) + count * sizeof(struct handler));

    for (; route->count < count; route->count++) {
        lua_geti(L, -1, route->count + 1);
        route->handlers[route->count] = read_handler(&builder);
        lua_pop(L, 1);
    }
    return route;
}
