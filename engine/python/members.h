/*
 * Each process of a recording, Python or not. One that is not is examined again and again, ever
 * more seldom, since it may yet call exec or load an interpreter.
 */
#pragma once

#include "python/family.h"
#include "python/process.h"

struct members {
    struct instruments *instruments;
    struct family family;
    GHashTable *by_pid;
    GHashTable *binaries;
    size_t python_count;
};

void members_init(struct members *members, struct instruments *instruments);

/* Ends the watch of every process, and says which of the named ones were never Python. */
void members_end(struct members *members);
void members_clear(struct members *members);

/* The user expects to hear of a process that `is_named`, whatever it turns out to be. */
void members_add(struct members *members, int pid, bool is_named);
void members_add_journal(struct members *members, struct delivery *delivery);

/* Adds those that have appeared. */
void members_search(struct members *members);

void members_look(struct members *members);
void members_flush(struct members *members);
