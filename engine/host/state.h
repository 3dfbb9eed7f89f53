/* The inside of `struct host`, for the few files that make up the host itself. */
#pragma once

#include "host/alarm.h"
#include "host/host.h"
#include "host/keys.h"
#include "host/lock.h"

struct host {
    struct lock lock;
    struct alarm alarm;
    lua_CFunction open_core;
    struct frames *frames;
    const struct table *event_keys;
    struct guide *guide; /* in the plugin */
};
