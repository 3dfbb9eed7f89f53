/*
 * Who hears of an event, and with which arguments. Lua decides that (lua/perf/runtime/routes.lua),
 * once for each event type and kind of record, and its answer is kept in this form.
 */
#pragma once

#include "bind/event.h"

/* A value that a handler takes as an argument, or finds in a refilled table. */
struct value {
    const struct field *field;
    uint16_t flag; /* or else this bit of misc, or else the key */
    enum event_key key;
    int name;         /* its key in that table */
    const char *comm; /* for KEY_COMM, the string that the table has now */
};

/* Lua values are given by their number in a table of anchors; 0 is none. */
struct handler {
    int function;
    bool wants_event, wants_fields;

    struct value *values; /* in place of e and f, unless NULL */
    int value_count;
    int e, f; /* tables to put them in */
    bool reads_payload;

    int name, callchain, sample; /* perf's positional form has a name */
    uint64_t unused;             /* a bit for each of its arguments that may as well be nil */
};

struct route {
    int count;
    int most_arguments; /* of any handler, but for a few */
    bool wants_event, wants_fields;
    int fields_metatable;
    const struct layout *layout; /* of a tracepoint */
    struct handler handlers[];
};

/* Asks the router. The result lives as long as the anchors. The arguments are stack indexes. */
const struct route *route_new(lua_State *L, int handle, int router, int anchors,
                              const struct record *record);
