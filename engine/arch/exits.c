#include "arch/exits.h"

#include <elf.h>

/* `at` and `end` are from the start of the code. */
typedef void (*instruction_visitor)(struct instruction instruction, int64_t at, int64_t end,
                                    size_t code_size, GArray *found);

static GArray *collect(unsigned elf_machine, struct bytes code, instruction_visitor visit,
                       unsigned element_size)
{
    if (!code.size || (elf_machine != EM_X86_64 && elf_machine != EM_AARCH64))
        return NULL;

    g_autoptr(GArray) found = g_array_new(false, false, element_size);
    struct cursor cursor = cursor_over(code.data, code.size, G_BYTE_ORDER == G_BIG_ENDIAN);
    uint32_t sum = 0;

    while (cursor_left(&cursor)) {
        int64_t at = (int64_t)(code.size - cursor_left(&cursor));
        struct instruction instruction = elf_machine == EM_X86_64
                                             ? x86_64_instruction(&cursor, &sum)
                                             : arm64_instruction(&cursor, &sum);

        if (instruction.flow == FLOW_UNKNOWN || cursor.overrun)
            return NULL;
        if (instruction.flow != FLOW_ONWARD)
            sum = 0;
        visit(instruction, at, (int64_t)(code.size - cursor_left(&cursor)), code.size, found);
    }
    return g_steal_pointer(&found);
}

static void add_exit(struct instruction instruction, int64_t at, int64_t end, size_t code_size,
                     GArray *exits)
{
    int64_t target = end + instruction.distance;
    bool stays_inside = instruction.flow == FLOW_JUMP && (uint64_t)target < code_size;

    if (instruction.flow != FLOW_ONWARD && !stays_inside)
        g_array_append_vals(exits, &(struct exit){instruction.flow, at, target}, 1);
}

GArray *exits_find(unsigned elf_machine, struct bytes code)
{
    return collect(elf_machine, code, add_exit, sizeof(struct exit));
}

static void add_store(struct instruction instruction, int64_t at, int64_t end G_GNUC_UNUSED,
                      size_t code_size G_GNUC_UNUSED, GArray *stores)
{
    instruction.store.at = at;
    if (instruction.is_word_store)
        g_array_append_val(stores, instruction.store);
}

GArray *stores_find(unsigned elf_machine, struct bytes code)
{
    return collect(elf_machine, code, add_store, sizeof(struct word_store));
}
