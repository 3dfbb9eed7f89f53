/*
 * Stacks as paths in a tree, which shares their callers. Nodes and frames are numbered from 1 as
 * they are first seen, so a node comes after its parent. Node 0 is above the roots.
 */
#pragma once

#include "base/table.h"
#include "stack/stack.h"

struct call_node {
    uint32_t parent, frame;
};

struct call_tree {
    GArray *nodes;     /* of struct call_node */
    GPtrArray *frames; /* NULL is the root of truncated stacks */
    struct table node_numbers, frame_numbers;
};

void call_tree_init(struct call_tree *tree);
void call_tree_clear(struct call_tree *tree);

/* Both give the number of a node, which is made if it is new. */
uint32_t call_tree_child(struct call_tree *tree, uint32_t parent, const struct frame *frame);
uint32_t call_tree_add(struct call_tree *tree, const struct stack *stack);
