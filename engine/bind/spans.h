/* What the two files that bind a store of spans to Lua share. */
#pragma once

#include "analysis/span_store.h"
#include "bind/bindings.h"

/* The store that is the first argument, in order of time. */
struct span_store *check_spans(lua_State *L);

/* Raises an error if it cannot be read. */
struct span span_at(lua_State *L, struct span_store *store, size_t index);

/* The methods that write a store to a file. */
int spans_write_packed(lua_State *L);
int spans_write_text(lua_State *L);

/* The same for a span of no length, which a trace gets at once. */
int write_instant(lua_State *L);
