/* The command to record. It waits before its exec, so that events can be opened on it first. */
#pragma once

#include <sys/types.h>
#include <termios.h>

#include "base/error.h"

struct child {
    pid_t pid; /* 0 once it has been waited for */
    int gate;  /* -1 once it has been released */
    bool has_terminal, was_terminated;
    struct termios modes; /* of the terminal, before the command ran */
};

/* With keep_off_stdout, the command writes its standard output to our standard error. */
bool child_spawn(struct child *child, char *const *words, char *const *environment,
                 bool keep_off_stdout, GError **error);

/* Returns once the exec has succeeded or failed. */
bool child_release(struct child *child, GError **error);

/*
 * Whether it ended within the time; if so, *status is waitpid()'s. A command that was ended by a
 * signal had no chance to put the terminal's modes back, so that is done for it, as by a shell.
 */
bool child_wait(struct child *child, int timeout_ms, int *status);

/* Sends SIGTERM. */
void child_terminate(struct child *child);

/* One that was never released ends without running. */
void child_dismiss(struct child *child);
