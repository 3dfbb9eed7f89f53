#include "arch/exits.h"

#include <elf.h>

GArray *exits_find(unsigned elf_machine, struct bytes code)
{
    if (!code.size || (elf_machine != EM_X86_64 && elf_machine != EM_AARCH64))
        return NULL;

    g_autoptr(GArray) exits = g_array_new(false, false, sizeof(struct exit));
    struct cursor cursor = cursor_over(code.data, code.size, G_BYTE_ORDER == G_BIG_ENDIAN);
    uint32_t sum = 0;

    while (cursor_left(&cursor)) {
        int64_t at = (int64_t)(code.size - cursor_left(&cursor));
        struct instruction instruction = elf_machine == EM_X86_64
                                             ? x86_64_instruction(&cursor, &sum)
                                             : arm64_instruction(&cursor, &sum);
        int64_t target = (int64_t)(code.size - cursor_left(&cursor)) + instruction.distance;
        bool stays_inside = instruction.flow == FLOW_JUMP && (uint64_t)target < code.size;

        if (instruction.flow == FLOW_UNKNOWN || cursor.overrun)
            return NULL;
        if (instruction.flow != FLOW_ONWARD)
            sum = 0;
        if (instruction.flow != FLOW_ONWARD && !stays_inside)
            g_array_append_vals(exits, &(struct exit){instruction.flow, at, target}, 1);
    }
    return g_steal_pointer(&exits);
}
