/* What --focus, --hide, --hide-binary and --collapse-recursion do to a stack, in that order. */
#pragma once

#include "stack/stack.h"

/* A pattern matches a whole name. In it "*" is any text and "\*" a star; nothing else is special.
 */
enum filter_rule {
    FILTER_FOCUS,       /* keeps the stacks with such a function, from its outermost call on */
    FILTER_HIDE,        /* takes such functions out, so that their callers get their weight */
    FILTER_HIDE_BINARY, /* the same by the binary's path, or the last part of it */
    FILTER_RULES,
};

struct stack_filter;

struct stack_filter *stack_filter_new(bool collapses_recursion);
void stack_filter_free(struct stack_filter *filter);

/* Only before the first stack. */
void stack_filter_add(struct stack_filter *filter, enum filter_rule rule, const char *pattern);

/* What is left of a stack, valid until the next call; NULL if nothing is. filter may be NULL. */
const struct stack *stack_filter_apply(struct stack_filter *filter, const struct stack *stack);
