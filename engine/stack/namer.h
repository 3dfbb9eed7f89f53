/* Looks up the symbols of sites on another thread, for a caller that will not need them yet. */
#pragma once

#include "stack/site.h"

struct namer;

struct question {
    struct site *site;
    uint64_t code_id, address;
};

struct namer *namer_new(void);

/* Leaves out what has not been begun. */
void namer_free(struct namer *namer);

/* An urgent question does not wait for others to join it. */
void namer_ask(struct namer *namer, struct question question, bool is_urgent);

/* Gives `take` the answers that are ready and still needed. It waits for none. */
void namer_collect(struct namer *namer, void (*take)(struct site *, const struct symbol *));
