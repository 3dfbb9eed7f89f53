/* A session as Lua holds it, and what the files that make its events share. */
#pragma once

#include "base/interrupt.h"
#include "bind/bindings.h"
#include "host/state.h"

#define SESSION_TYPE "perf.session"
#define EVENT_TYPE "perf.event"
#define DESCRIBED_TYPE "perf.described" /* a plain table that `tostring` works on */

/* The user values of a handle. */
enum {
    HANDLE_DATA = 1,    /* a table for the Lua half of the type */
    HANDLE_PINS,        /* task to pin, weakly */
    HANDLE_FIELD_TYPES, /* tracepoint to the metatable of its `f` */
    HANDLE_USER_VALUES = HANDLE_FIELD_TYPES,
};

struct handle {
    struct session *session; /* NULL until it is open, and once it is collected */
    struct host *host;
    bool is_closed, is_stopped;
    bool is_busy;                /* in a handler, or waiting for input */
    bool routes_are_stale;       /* a handler was added since they were worked out */
    const struct event *current; /* being handled */
};

struct handle *check_handle(lua_State *L, int index);

/* Raises an error unless events can be pulled from it now. */
struct handle *check_idle_handle(lua_State *L, int index);

/* The slow half of handle_next(). */
const struct event *handle_wait(lua_State *L, int index, struct handle *handle);

static inline const struct event *handle_next(lua_State *L, int index, struct handle *handle)
{
    bool is_calm = !handle->is_stopped && !interrupted() && !lock_is_wanted(&handle->host->lock);
    const struct event *event = is_calm ? session_next(handle->session) : NULL;

    return event ? event : handle_wait(L, index, handle);
}

/* What Lua calls a kind of record; NULL for those that scripts do not see. */
const char *record_kind_name(unsigned kind);

/* Pushes the f of any record, or nil. */
void push_fields(lua_State *L, int handle_index, const struct event *event);

/* The same for the samples of a tracepoint, with what they share looked up once. */
void push_fields_metatable(lua_State *L, int handle_index, const struct event_type *type);
const struct layout *fields_layout(lua_State *L, int metatable);
void push_tracepoint_fields(lua_State *L, const struct record *sample, const struct layout *layout,
                            int metatable);

void push_field(lua_State *L, const struct field *field, struct bytes payload, bool swap);
void push_sideband(lua_State *L, const struct header *header, const struct record *record);
void push_counters(lua_State *L, const struct counters *counters);

/* Pushes the Lua table of an event type, which is made once. */
void push_event_type(lua_State *L, int handle_index, const struct event_type *type);

/* Push plain tables, which lua/perf/runtime/session.lua dresses up. */
void push_header(lua_State *L, const struct header *header);
void push_type_description(lua_State *L, const struct event_type *type);

/* __pairs for a userdata whose keys are `names`: it skips those that are nil. */
int push_pairs(lua_State *L, const char *const *names);

/* __tostring for anything that `pairs` works on. */
int describe_pairs(lua_State *L);
