/*
 * core.stacks.call_tree(): stacks as paths in a tree, which is how the Gecko format shares their
 * callers. Nodes and frames are numbered from 0 as they are first seen, so a node comes after its
 * parent.
 */
#include "bind/stacks.h"
#include "text/put.h"

#define TREE_TYPE "perf.call_tree"

/* The tables hold numbers plus 1. */
struct call_tree {
    struct table frame_numbers; /* by frame; NULL is the root of truncated stacks */
    struct table node_numbers;  /* by parent << 32 | frame */
};

static int new_tree(lua_State *L)
{
    host_new_object(L, sizeof(struct call_tree), 0, TREE_TYPE);
    return 1;
}

static int free_tree(lua_State *L)
{
    struct call_tree *tree = luaL_checkudata(L, 1, TREE_TYPE);

    table_clear(&tree->frame_numbers, NULL);
    table_clear(&tree->node_numbers, NULL);
    return 0;
}

static uint64_t number_of(struct table *numbers, uint64_t key)
{
    size_t number = GPOINTER_TO_SIZE(table_get(numbers, key));

    if (!number)
        table_put(numbers, key, GSIZE_TO_POINTER(number = numbers->count + 1));
    return number;
}

static uint64_t child_of(struct call_tree *tree, uint64_t parent, const struct frame *frame)
{
    return number_of(&tree->node_numbers,
                     parent << 32 | number_of(&tree->frame_numbers, (uintptr_t)frame));
}

/* tree:add(session): the node of the current sample's callpath; nil if that is empty */
static int add(lua_State *L)
{
    struct call_tree *tree = luaL_checkudata(L, 1, TREE_TYPE);
    const struct handle *handle = check_handle(L, 2);
    const struct stack *stack =
        stack_of_event(handle->session, check_current_sample(L, handle), BY_FUNCTION);
    uint64_t node = stack->truncated ? child_of(tree, 0, NULL) : 0;

    for (size_t i = stack->count; i--;)
        node = child_of(tree, node, stack->frames[i]);
    lua_pushinteger(L, node - 1);
    return node != 0;
}

/* Pushes the keys as a C array, in the order of their numbers. */
static const uint64_t *push_keys(lua_State *L, const struct table *numbers)
{
    uint64_t *keys = lua_newuserdatauv(L, numbers->count * sizeof(*keys), 0);

    for (size_t i = 0; i < numbers->capacity; i++)
        if (numbers->slots[i].value)
            keys[GPOINTER_TO_SIZE(numbers->slots[i].value) - 1] = numbers->slots[i].key;
    return keys;
}

/* tree:frames(): an array, in which false is the root of truncated stacks */
static int frames(lua_State *L)
{
    const struct call_tree *tree = luaL_checkudata(L, 1, TREE_TYPE);
    size_t count = tree->frame_numbers.count;
    const uint64_t *keys = push_keys(L, &tree->frame_numbers);

    lua_createtable(L, count, 0);
    for (size_t i = 0; i < count; i++) {
        if (keys[i])
            push_frame(L, (const struct frame *)(uintptr_t)keys[i]);
        else
            lua_pushboolean(L, false);
        lua_rawseti(L, -2, i + 1);
    }
    return 1;
}

/* tree:write_nodes(file): "[frame,parent],...", where a root's parent is null */
static int write_nodes(lua_State *L)
{
    const struct call_tree *tree = luaL_checkudata(L, 1, TREE_TYPE);
    FILE *out = host_check_file(L, 2);
    const uint64_t *keys = push_keys(L, &tree->node_numbers);
    GString *text = g_string_new(NULL);

    for (size_t i = 0; i < tree->node_numbers.count; i++) {
        uint32_t frame = keys[i], parent = keys[i] >> 32;

        put(text, i ? ",[" : "[");
        put_unsigned(text, frame - 1, 0);
        put_char(text, ',');
        if (parent)
            put_unsigned(text, parent - 1, 0);
        put(text, parent ? "]" : "null]");
    }
    fwrite(text->str, 1, text->len, out);
    g_string_free(text, true);
    return 0;
}

void open_call_trees(lua_State *L)
{
    static const luaL_Reg methods[] = {{"__gc", free_tree},
                                       {"add", add},
                                       {"frames", frames},
                                       {"write_nodes", write_nodes},
                                       {NULL, NULL}};

    host_register_methods(L, TREE_TYPE, methods);
    lua_pushcfunction(L, new_tree);
    lua_setfield(L, -2, "call_tree");
}
