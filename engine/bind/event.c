/*
 * The `e` of a handler. It copies its record and has no finalizer, which would double its cost.
 * What must outlive the handler hangs on its user value, a pin that all the events of a task share.
 */
#include "bind/event.h"

#define PIN_TYPE "perf.pin"
#define VIEW_TYPE "perf.view"

/* The order in which `pairs` gives them. */
#define NAME(key, name) name,
static const char *const names[] = {EVENT_KEYS(NAME) NULL};
#undef NAME

static int release_pin(lua_State *L)
{
    struct pin *pin = lua_touserdata(L, 1);

    g_clear_pointer(&pin->task, task_unref);
    return 0;
}

struct pin *push_pin(lua_State *L, int handle_index, struct task *task)
{
    lua_getiuservalue(L, handle_index, HANDLE_PINS);
    if (lua_rawgetp(L, -1, task) == LUA_TNIL) {
        lua_pop(L, 1);

        struct pin *pin = host_new_object(L, sizeof(*pin), 1, PIN_TYPE);

        *pin =
            (struct pin){task_ref(task), lua_touserdata(L, handle_index), host_of(L)->event_keys};
        lua_pushvalue(L, handle_index);
        lua_setiuservalue(L, -2, 1);
        lua_pushvalue(L, -1);
        lua_rawsetp(L, -3, task);
    }
    lua_replace(L, -2);
    return lua_touserdata(L, -1);
}

/* Only a script's own finalizer can meet an event after its pin has been finalized. */
static inline const struct lua_event *usable(lua_State *L, const struct lua_event *e)
{
    if (!e->pin->task)
        luaL_error(L, "the session is gone");
    return e;
}

static const struct event *current_event(lua_State *L, const struct handle *handle)
{
    if (!handle->current)
        luaL_error(L, "no event is being handled");
    return handle->current;
}

const struct event *check_event(lua_State *L, int index, struct session **session)
{
    const struct handle **view = luaL_testudata(L, index, VIEW_TYPE);
    const struct lua_event *e = view ? NULL : usable(L, luaL_checkudata(L, index, EVENT_TYPE));

    if (session)
        *session = (view ? *view : e->pin->handle)->session;
    return view ? current_event(L, *view) : &e->event;
}

/* Pushes the session of the e at a stack index, above its pin. */
static void push_session(lua_State *L, int index)
{
    lua_getiuservalue(L, index, EVENT_PIN);
    lua_getiuservalue(L, -1, 1);
}

void push_fields_of_event(lua_State *L, int index)
{
    const struct lua_event *e = lua_touserdata(L, index);

    if (lua_getiuservalue(L, index, EVENT_FIELDS) != LUA_TNIL)
        return;

    int result = lua_gettop(L);

    push_session(L, index);
    push_fields(L, result + 2, &e->event);
    lua_copy(L, -1, result);
    lua_setiuservalue(L, index, EVENT_FIELDS);
    lua_settop(L, result);
}

static int frame_at(lua_State *L)
{
    struct session *session;
    const struct event *event = check_event(L, 1, &session);
    uint64_t address = luaL_checkinteger(L, 2);
    bool in_user =
        maps_find(event->task->user, address) || !maps_find(event->task->kernel, address);

    push_frame(L, frames_at(session_frames(session), event->task,
                            in_user ? PERF_RECORD_MISC_USER : PERF_RECORD_MISC_KERNEL, address,
                            event->record.time));
    return 1;
}

static int push_guest(lua_State *L, struct session *session, const struct record *record,
                      enum event_key key)
{
    uint64_t id;
    const struct guest *guest =
        record_id(record, &id) ? table_get(&session_header(session)->guests, id) : NULL;

    return guest && push_if(L, true, key == KEY_VCPU ? guest->vcpu : guest->machine_pid);
}

static int push_unlisted(lua_State *L, const struct event_type *type)
{
    const char *key = luaL_tolstring(L, 2, NULL);

    if (strcmp(key, "frame_at") == 0) {
        lua_pushcfunction(L, frame_at);
        return 1;
    }
    if (type && type->tracepoint && tracepoint_field(type->tracepoint, key))
        return luaL_error(L, "an event has no key '%s' (did you mean 'fields.%s'?)", key, key);
    return host_no_such_key(L, "an event", key, names);
}

/* The rest of an __index, for a key that is not basic. The session is on top of the stack. */
static int push_other_key(lua_State *L, const struct event *event, int key)
{
    const struct record *record = &event->record;
    struct session *session = ((struct handle *)lua_touserdata(L, -1))->session;
    uint64_t id;
    bool is_known;

    switch (key) {
    case -1:
        return push_unlisted(L, record->type);
    case KEY_KIND:
        lua_pushstring(L, record_kind_name(record->kind));
        return 1;
    case KEY_TYPE:
        if (record->type)
            push_event_type(L, lua_gettop(L), record->type);
        return record->type != NULL;
    case KEY_FIELDS:
        push_fields(L, lua_gettop(L), event);
        return 1;
    case KEY_ID:
    case KEY_STREAM_ID:
        is_known = key == KEY_ID ? record_id(record, &id) : record_stream_id(record, &id);
        return push_if(L, is_known, (lua_Integer)id);
    case KEY_MACHINE_PID:
    case KEY_VCPU:
        return push_guest(L, session, record, key);
    default:
        return record->kind == RECORD_SAMPLE && push_sample_part(L, session, event, key);
    }
}

/* The metatable is hidden, so the first argument is always an event. */
static int index_event(lua_State *L)
{
    const struct lua_event *e = usable(L, lua_touserdata(L, 1));
    int key = keys_find(e->pin->keys, L, 2);

    if (is_basic_key(key))
        return push_basic_key(L, &e->event, key);
    if (key == KEY_FIELDS) {
        push_fields_of_event(L, 1);
        return 1;
    }
    push_session(L, 1);
    return push_other_key(L, &e->event, key);
}

/* A view reads the event that its session is handling, without a copy. */
static int index_view(lua_State *L)
{
    const struct handle *handle = *(const struct handle **)lua_touserdata(L, 1);
    int key = keys_find(handle->host->event_keys, L, 2);

    if (is_basic_key(key))
        return push_basic_key(L, current_event(L, handle), key);
    lua_getiuservalue(L, 1, 1);
    return push_other_key(L, current_event(L, handle), key);
}

static int new_view(lua_State *L)
{
    const struct handle *handle = check_handle(L, 1);

    *(const struct handle **)host_new_object(L, sizeof(struct handle *), 1, VIEW_TYPE) = handle;
    lua_pushvalue(L, 1);
    lua_setiuservalue(L, -2, 1);
    return 1;
}

static int pairs_of_event(lua_State *L)
{
    return push_pairs(L, names);
}

static int event_to_string(lua_State *L)
{
    struct session *session;
    const struct event *event = check_event(L, 1, &session);

    push_event_text(L, session, event);
    return 1;
}

void bind_events(lua_State *L)
{
    static const luaL_Reg metamethods[] = {{"__index", index_event},
                                           {"__pairs", pairs_of_event},
                                           {"__tostring", event_to_string},
                                           {NULL, NULL}};

    lua_pushcfunction(L, new_view);
    lua_setfield(L, -2, "view");
    luaL_newmetatable(L, VIEW_TYPE);
    lua_pushcfunction(L, index_view);
    lua_setfield(L, -2, "__index");
    lua_pop(L, 1);
    luaL_newmetatable(L, DESCRIBED_TYPE);
    lua_pushcfunction(L, describe_pairs);
    lua_setfield(L, -2, "__tostring");
    lua_setfield(L, -2, "described");
    luaL_newmetatable(L, PIN_TYPE);
    lua_pushcfunction(L, release_pin);
    lua_setfield(L, -2, "__gc");
    luaL_newmetatable(L, EVENT_TYPE);
    luaL_setfuncs(L, metamethods, 0);
    host_set_string(L, "__metatable", EVENT_TYPE);
    host_of(L)->event_keys = keys_new(L, names);
    lua_rawseti(L, -2, 1);
    lua_pop(L, 2);
}
