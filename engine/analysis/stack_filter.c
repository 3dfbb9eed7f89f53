#include "analysis/stack_filter.h"

#include <fnmatch.h>

#include "base/table.h"

/* A name in a binary, inlined or not. Patterns are tried on it once. */
struct function {
    bool is_focused, is_hidden;
    size_t depth; /* where it was last put in a result */
};

struct stack_filter {
    GPtrArray *globs[FILTER_RULES];
    bool collapses_recursion;
    GHashTable *by_name;
    struct table by_frame;

    /* The result, and its functions. Both have the root first while it is being made. */
    struct stack *result;
    struct function **functions;
    size_t room;
};

struct stack_filter *stack_filter_new(bool collapses_recursion)
{
    struct stack_filter *filter = g_new0(struct stack_filter, 1);

    for (size_t rule = 0; rule < FILTER_RULES; rule++)
        filter->globs[rule] = g_ptr_array_new_with_free_func(g_free);
    filter->collapses_recursion = collapses_recursion;
    filter->by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return filter;
}

void stack_filter_free(struct stack_filter *filter)
{
    for (size_t rule = 0; rule < FILTER_RULES; rule++)
        g_ptr_array_unref(filter->globs[rule]);
    g_hash_table_unref(filter->by_name);
    table_clear(&filter->by_frame, NULL);
    g_free(filter->result);
    g_free(filter->functions);
    g_free(filter);
}

void stack_filter_add(struct stack_filter *filter, enum filter_rule rule, const char *pattern)
{
    GString *glob = g_string_new(NULL);

    for (const char *at = pattern; *at; at++) {
        if (*at == '[' || *at == '?' || (*at == '\\' && at[1] != '*'))
            g_string_append_c(glob, '\\');
        g_string_append_c(glob, *at);
    }
    g_ptr_array_add(filter->globs[rule], g_string_free(glob, false));
}

static bool matches(const struct stack_filter *filter, enum filter_rule rule, const char *name)
{
    for (size_t i = 0; i < filter->globs[rule]->len; i++)
        if (!fnmatch(filter->globs[rule]->pdata[i], name, 0))
            return true;
    return false;
}

static bool is_hidden_binary(const struct stack_filter *filter, const char *path)
{
    const char *slash = strrchr(path, '/');

    return matches(filter, FILTER_HIDE_BINARY, path) ||
           (slash && matches(filter, FILTER_HIDE_BINARY, slash + 1));
}

static struct function *function_named(struct stack_filter *filter, const struct frame *frame)
{
    g_autofree char *name = g_strconcat(frame->label, ";", frame->dso, NULL);
    struct function *function = g_hash_table_lookup(filter->by_name, name);

    if (!function) {
        function = g_new0(struct function, 1);
        function->is_focused = matches(filter, FILTER_FOCUS, frame->label);
        function->is_hidden = matches(filter, FILTER_HIDE, frame->label) ||
                              (frame->dso && is_hidden_binary(filter, frame->dso));
        g_hash_table_insert(filter->by_name, g_steal_pointer(&name), function);
    }
    return function;
}

static struct function *function_of(struct stack_filter *filter, const struct frame *frame)
{
    struct function *function = table_get(&filter->by_frame, (uintptr_t)frame->function);

    if (!function) {
        function = function_named(filter, frame);
        table_put(&filter->by_frame, (uintptr_t)frame->function, function);
    }
    return function;
}

/* How many frames, from the leaf, lie within the focus. */
static size_t focused_count(struct stack_filter *filter, const struct stack *stack)
{
    size_t count = stack->count;

    while (count && !function_of(filter, stack->frames[count - 1])->is_focused)
        count--;
    return count;
}

static void add_callee(struct stack_filter *filter, const struct frame *frame)
{
    struct function *function = function_of(filter, frame);
    struct stack *result = filter->result;

    if (function->is_hidden)
        return;

    /* Two frames without a name need not be one function. */
    bool recurs = frame->name && function->depth < result->count &&
                  filter->functions[function->depth] == function;

    if (!recurs || !filter->collapses_recursion)
        function->depth = result->count;
    filter->functions[function->depth] = function;
    result->frames[function->depth] = frame;
    result->count = function->depth + 1;
}

static void turn_leaf_first(struct stack *stack)
{
    for (size_t i = 0; i < stack->count / 2; i++) {
        const struct frame *outer = stack->frames[i];

        stack->frames[i] = stack->frames[stack->count - 1 - i];
        stack->frames[stack->count - 1 - i] = outer;
    }
}

const struct stack *stack_filter_apply(struct stack_filter *filter, const struct stack *stack)
{
    if (!filter)
        return stack;

    bool has_focus = filter->globs[FILTER_FOCUS]->len > 0;

    if (!stack->count)
        return has_focus ? NULL : stack;
    if (stack->count > filter->room) {
        filter->room = 2 * (size_t)stack->count;
        filter->result = g_realloc(filter->result, stack_size(filter->room));
        filter->functions = g_renew(struct function *, filter->functions, filter->room);
    }

    struct stack *result = filter->result;

    *result = (struct stack){.truncated = stack->truncated && !has_focus};
    for (size_t i = has_focus ? focused_count(filter, stack) : stack->count; i--;)
        add_callee(filter, stack->frames[i]);
    turn_leaf_first(result);
    for (size_t i = 0; i < result->count; i++)
        result->hash = hash_mix(result->hash + (uintptr_t)result->frames[i]);
    return result->count ? result : NULL;
}
