/* The socket at which shims hand in their journals. Anyone may connect; few know the password. */
#pragma once

#include "base/error.h"
#include "shim/journal.h"

struct listener {
    int fd;
    char variable[SHIM_VALUE_LENGTH + 1]; /* SHIM_VARIABLE's value */
    GArray *connections;                  /* of int: those that have not spoken yet */
};

struct delivery {
    int pid;
    int fd; /* ours alone, so that its lock is not the shim's */
    struct journal *journal;
};

bool listener_open(struct listener *listener, GError **error);
void listener_close(struct listener *listener);

/* Takes the next journal that has arrived, without waiting. */
bool listener_receive(struct listener *listener, struct delivery *delivery);

/* Whether the shim has let go of it: the GIL was destroyed, or its process ended or called exec. */
bool delivery_is_over(const struct delivery *delivery);
void delivery_close(struct delivery *delivery);
