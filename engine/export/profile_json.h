/* The bulk of the JSON that holds a profile: long arrays of numbers. Lua writes what is around. */
#pragma once

#include <stdio.h>

#include "analysis/call_tree.h"
#include "analysis/fold.h"

/* For the Gecko format: "[frame,parent],...", numbered from 0. A root's parent is null. */
void write_call_nodes(FILE *out, const struct call_tree *tree);

/*
 * For the flame graph's page, an array with these numbers for each line: its two weights, whether
 * it is gone, how many words it shares with the line before, how many others it has, and those.
 */
void write_flame_stacks(FILE *out, const struct folding *folding);

/*
 * For the same page, { origin, length, slice, steps }, with times in nanoseconds. Each moment is
 * three steps: its line, and how its slice and its weight differ from those of the moment before.
 * There is at least one moment.
 */
void write_flame_moments(FILE *out, const struct folding *folding, const struct moments *moments);
