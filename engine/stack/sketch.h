/* A stack by function, put by while another thread gets the names that it lacks. */
#pragma once

#include "base/arena.h"
#include "stack/callchain.h"

struct sketch;

/* These two take what callchain_sketch() gave. For this one, it must lack no names. */
const struct stack *sketch_as_is(const struct callchain *chain);

/* The copy lasts no longer than its frames. */
struct sketch *sketch_keep(const struct callchain *chain, struct arena *memory);

/* Waits for the names. The stack lies in the sketch. */
const struct stack *sketch_finish(struct sketch *sketch);
