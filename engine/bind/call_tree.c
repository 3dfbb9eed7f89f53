/* core.profiles.call_tree(): a thread's stacks as the Gecko format has them. */
#include "bind/profiles.h"
#include "export/profile_json.h"

#define TREE_TYPE "perf.call_tree"

static struct call_tree *check_tree(lua_State *L)
{
    struct call_tree *tree = luaL_checkudata(L, 1, TREE_TYPE);

    luaL_argcheck(L, tree->nodes, 1, "the tree is gone");
    return tree;
}

static int new_tree(lua_State *L)
{
    call_tree_init(host_new_object(L, sizeof(struct call_tree), 0, TREE_TYPE));
    return 1;
}

static int free_tree(lua_State *L)
{
    call_tree_clear(luaL_checkudata(L, 1, TREE_TYPE));
    return 0;
}

static int add(lua_State *L)
{
    struct call_tree *tree = check_tree(L);
    const struct handle *handle = check_handle(L, 2);
    const struct stack *stack =
        stack_of_event(handle->session, check_sample(L, 4, handle), BY_FUNCTION);

    stack = stack_filter_apply(optional_filter(L, 3), stack);
    if (stack)
        lua_pushinteger(L, (lua_Integer)call_tree_add(tree, stack) - 1);
    return stack != NULL;
}

static int frames(lua_State *L)
{
    const GPtrArray *all = check_tree(L)->frames;

    lua_createtable(L, all->len, 0);
    for (size_t i = 0; i < all->len; i++) {
        if (all->pdata[i])
            push_frame(L, all->pdata[i]);
        else
            lua_pushboolean(L, false);
        lua_rawseti(L, -2, i + 1);
    }
    return 1;
}

static int write_nodes(lua_State *L)
{
    write_call_nodes(host_check_file(L, 2), check_tree(L));
    return 0;
}

void add_call_trees(lua_State *L)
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
