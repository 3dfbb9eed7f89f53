/* For bindings that take a store of spans. */
#pragma once

#include "analysis/span_store.h"
#include "bind/bindings.h"

/* The store at a stack index, in order of time. */
struct span_store *check_spans(lua_State *L, int index);

/* Raises errno unless an operation on a store succeeded. */
void require_spans(lua_State *L, bool succeeded);
