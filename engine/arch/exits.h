/*
 * The instructions by which control or a result leaves a function, found by decoding it from start
 * to end. That is exact for what compilers emit, since they keep data out of the code.
 */
#pragma once

#include <glib.h>

#include "base/cursor.h"

enum flow {
    FLOW_ONWARD, /* to the next instruction, perhaps after a call; or through a switch's table */
    FLOW_RETURN,
    FLOW_JUMP,          /* to `target`, perhaps on a condition */
    FLOW_INDIRECT_JUMP, /* to anywhere */
    FLOW_UNKNOWN,       /* it cannot be decoded */
};

struct exit {
    enum flow flow;
    int64_t at, target; /* from the start of the code */
};

/* Of struct exit: the returns, and the jumps that may lead out. NULL if there is any doubt. */
GArray *exits_find(unsigned elf_machine, struct bytes code);

/* `*pointer = value`, of 64 bits. Both are registers, by DWARF's numbers. */
struct word_store {
    int64_t at;
    unsigned value, pointer;
};

/* Of struct word_store. NULL if there is any doubt. */
GArray *stores_find(unsigned elf_machine, struct bytes code);

/* What each processor's decoder tells of one instruction, which it moves the cursor past. */
struct instruction {
    enum flow flow;
    int64_t distance; /* of a jump, from the instruction's end */
    bool is_word_store;
    struct word_store store; /* without `at` */
};

/*
 * A switch adds an entry of its table to an address, and jumps to the sum. `sum` has the bit of
 * the register that the instruction before has added to, or is 0.
 */
struct instruction x86_64_instruction(struct cursor *code, uint32_t *sum);
struct instruction arm64_instruction(struct cursor *code, uint32_t *sum);
