/* printf's "%.Nf" for the numbers that are usual, at a tenth of its cost. */
#pragma once

#include "text/put.h"

enum {
    DECIMAL_MAX = 2 * DIGITS_MAX
};

/*
 * Writes a number's magnitude so that it ends before `end`, and returns where it starts. NULL if
 * it takes printf after all.
 */
char *decimal_before(char *end, double value, int decimals);
