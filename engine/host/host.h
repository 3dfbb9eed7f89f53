/*
 * What perfscript keeps for one Lua state, and the helpers that its bindings share.
 *
 * The state is behind a lock. Whoever runs Lua code holds it, and gives it up only between
 * host_unlock() and host_lock() around a call that blocks and touches no Lua value.
 */
#pragma once

#include <lauxlib.h>
#include <lua.h>

#include "session/session.h"

struct host;

/* If a front sets this, our Lua files are there, and neither installed nor in the build tree. */
extern const char *host_lua_folder;

/* The host of a state in which perf.core is loaded. */
struct host *host_of(lua_State *L);

void host_lock(struct host *host);
void host_unlock(struct host *host);

/*
 * A state of our own, for a front or a worker: with the standard libraries, ours on its path and
 * perf.core loaded. Only such a state gets the faster allocator and string functions.
 */
lua_State *host_open_state(lua_CFunction open_core);

/* Calls lua/perf/cli with the words and whatever is on the stack. Returns the exit status. */
int host_run_command(lua_State *L, const char *const *words, size_t count);

/* Gives any state its host. The opener of perf.core calls it, and names itself for the workers. */
void host_attach(lua_State *L, lua_CFunction open_core);

/* Pushes what Lua's require() gives. */
void host_require(lua_State *L, const char *module);

/* Ends the script as perf.fail() does, with error's message. Frees error. */
int host_raise(lua_State *L, GError *error);

/* Ends the script as perf.fail() does, since a full disk is no fault of its code. */
int host_fail_to_write(lua_State *L, const char *reason);

static inline void host_check_written(lua_State *L, int error_number)
{
    if (error_number)
        host_fail_to_write(L, g_strerror(error_number));
}

/* Levenshtein's, on no more than the start of each. */
size_t host_edit_distance(const char *a, const char *b);

/* The name that is most like key; NULL if there are none. names ends with NULL. */
const char *host_nearest_name(const char *key, const char *const *names);

/* Raises "WHAT has no key 'x' (did you mean 'y'?)". names ends with NULL. */
int host_no_such_key(lua_State *L, const char *what, const char *key, const char *const *names);

/* Pushes the strings as a Lua array. */
void host_push_strings(lua_State *L, const char *const *strings, size_t count);

/* An empty string that the thread keeps, so that an error in pushing it leaks nothing. */
GString *host_scratch_text(void);

/* Pushes a new table whose values are weak. */
void host_push_weak_table(lua_State *L);

/* Pops a value, and adds it to the array that was below it. */
void host_append(lua_State *L);

/* The open Lua file at a stack index. */
FILE *host_check_file(lua_State *L, int index);

/* A descriptor of that file for a thread to own: it stays open when Lua closes the file. */
int host_duplicate_file(lua_State *L, int index);

/* Registers a metatable that is its own __index. */
void host_register_methods(lua_State *L, const char *type, const luaL_Reg *methods);

/* Pushes a zeroed userdata, with the metatable registered as `type` unless that is NULL. */
void *host_new_object(lua_State *L, size_t size, int user_values, const char *type);

/* Each reads a field of the table at a stack index. */
lua_Integer host_get_integer(lua_State *L, int table, const char *key, lua_Integer otherwise);
bool host_get_boolean(lua_State *L, int table, const char *key);

/* Each sets a field of the table on top of the stack. NULL, and an empty build-id, set nothing. */
void host_set_integer(lua_State *L, const char *key, lua_Integer value);
void host_set_boolean(lua_State *L, const char *key, bool value);
void host_set_string(lua_State *L, const char *key, const char *value);
void host_set_bytes(lua_State *L, const char *key, struct bytes value);
void host_set_build_id(lua_State *L, const char *key, const struct build_id *id);
