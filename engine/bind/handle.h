/* What the files that make a session's Lua values share. */
#pragma once

#include "bind/bindings.h"
#include "host/session_handle.h"

#define DESCRIBED_TYPE "perf.described" /* a plain table that `tostring` works on */

/* What Lua calls a kind of record; NULL for those that scripts do not see. */
const char *record_kind_name(unsigned kind);

/* Pushes the f of any record, or nil. */
void push_fields(lua_State *L, int handle_index, const struct event *event);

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
