#include "analysis/call_tree.h"

void call_tree_init(struct call_tree *tree)
{
    *tree = (struct call_tree){.nodes = g_array_new(false, false, sizeof(struct call_node)),
                               .frames = g_ptr_array_new()};
}

void call_tree_clear(struct call_tree *tree)
{
    g_clear_pointer(&tree->nodes, g_array_unref);
    g_clear_pointer(&tree->frames, g_ptr_array_unref);
    table_clear(&tree->node_numbers, NULL);
    table_clear(&tree->frame_numbers, NULL);
}

static uint32_t frame_number(struct call_tree *tree, const struct frame *frame)
{
    uint32_t number = GPOINTER_TO_UINT(table_get(&tree->frame_numbers, (uintptr_t)frame));

    if (!number) {
        g_ptr_array_add(tree->frames, (void *)frame);
        number = tree->frames->len;
        table_put(&tree->frame_numbers, (uintptr_t)frame, GUINT_TO_POINTER(number));
    }
    return number;
}

uint32_t call_tree_child(struct call_tree *tree, uint32_t parent, const struct frame *frame)
{
    struct call_node node = {parent, frame_number(tree, frame)};
    uint64_t key = (uint64_t)node.parent << 32 | node.frame;
    uint32_t number = GPOINTER_TO_UINT(table_get(&tree->node_numbers, key));

    if (!number) {
        number = g_array_append_val(tree->nodes, node)->len;
        table_put(&tree->node_numbers, key, GUINT_TO_POINTER(number));
    }
    return number;
}

uint32_t call_tree_add(struct call_tree *tree, const struct stack *stack)
{
    uint32_t node = stack->truncated ? call_tree_child(tree, 0, NULL) : 0;

    for (size_t i = stack->count; i--;)
        node = call_tree_child(tree, node, stack->frames[i]);
    return node;
}
