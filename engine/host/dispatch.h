/*
 * The loop that hands a session's events to their handlers.
 *
 * Each event type, and each kind of record, has a route: its handlers, with a list of values for
 * each to be called with. An event without handlers never becomes a Lua value.
 *
 * The Lua values that routes refer to are anchored on the loop's own stack, from where they are
 * quickest to push.
 */
#pragma once

#include "host/session_handle.h"

/* The stack indexes of the loop's arguments. */
enum {
    DISPATCH_SESSION = 1,
    DISPATCH_ROUTER,
};

struct dispatch;

/* The head of a larger struct that says how one argument is made. */
struct value {
    void (*push)(const struct dispatch *dispatch, struct value *value);
};

struct handler {
    int function; /* its anchor */
    int value_count;
    struct value **values;
};

struct route {
    int count;
    struct handler handlers[];
};

typedef const struct route *route_maker(struct dispatch *dispatch, const struct record *record);

struct dispatch {
    lua_State *L;
    struct handle *handle;
    const struct event *event;
    uint64_t serial; /* of the event, from 1 */

    /* The loop's own. */
    route_maker *make_route;
    const struct route **routes; /* the kinds of record, and then the event types */
    size_t route_count;
    int last_anchor;
    int most_values; /* of any handler */
};

/* Runs until the session ends or is stopped. Routes are made again after a handler was added. */
void dispatch_run(lua_State *L, route_maker *make_route);

/*
 * For a route maker: pops a value, and returns the stack index at which it stays for as long as
 * the route does. What else the maker has on the stack moves up by one.
 */
int dispatch_anchor(struct dispatch *dispatch);

/* For a route maker: zeroed memory that lasts as long. */
void *dispatch_allocate(struct dispatch *dispatch, size_t size);
