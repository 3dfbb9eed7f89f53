/* A stack by function, put by while another thread gets the names that it lacks. */
#pragma once

#include "stack/callchain.h"

struct sketch;

/* These two take what callchain_sketch() gave. For this one, it must lack no names. */
const struct stack *sketch_as_is(const struct callchain *chain);

/* A copy, for g_free(). It lasts no longer than its frames. */
struct sketch *sketch_keep(const struct callchain *chain);

size_t sketch_size(const struct sketch *sketch);
bool sketch_lacks_names(const struct sketch *sketch);

/* Waits for the names. The stack lies in the sketch. */
const struct stack *sketch_finish(struct sketch *sketch);
