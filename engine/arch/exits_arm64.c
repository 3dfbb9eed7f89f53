#include "arch/exits.h"

enum {
    ZERO_OR_SP = 31
};

static bool has_form(uint32_t word, uint32_t mask, uint32_t form)
{
    return (word & mask) == form;
}

/* A jump's distance is a signed number of instructions from its own start. */
static struct instruction jump(uint32_t word, unsigned lowest_bit, unsigned bits)
{
    int32_t count = (int32_t)(word >> lowest_bit << (32 - bits)) >> (32 - bits);

    return (struct instruction){.flow = FLOW_JUMP,
                                .distance = ((int64_t)count - 1) * (int64_t)sizeof(word)};
}

struct instruction arm64_instruction(struct cursor *code, uint32_t *sum)
{
    uint32_t word = cursor_u32(code);

    if (has_form(word, 0xfffff000, 0xd65f0000)) /* ret, retaa, retab */
        return (struct instruction){.flow = FLOW_RETURN};
    if (has_form(word, 0xfc000000, 0x14000000)) /* b */
        return jump(word, 0, 26);
    if (has_form(word, 0xff000000, 0x54000000) || /* b.cond */
        has_form(word, 0x7e000000, 0x34000000))   /* cbz, cbnz */
        return jump(word, 5, 19);
    if (has_form(word, 0x7e000000, 0x36000000)) /* tbz, tbnz */
        return jump(word, 5, 14);
    if (has_form(word, 0xfefff000, 0xd61f0000)) { /* br, braa, brab */
        bool is_switch = *sum >> (word >> 5 & 31) & 1;

        return (struct instruction){.flow = is_switch ? FLOW_ONWARD : FLOW_INDIRECT_JUMP};
    }
    *sum = has_form(word, 0xff000000, 0x8b000000) ? 1U << (word & 31) : 0; /* add, of registers */

    struct word_store store = {.value = word & 31, .pointer = word >> 5 & 31};
    bool is_str = has_form(word, 0xfffffc00, 0xf9000000); /* of an x register, with no offset */

    return (struct instruction){.is_word_store = is_str && store.value != ZERO_OR_SP &&
                                                 store.pointer != ZERO_OR_SP,
                                .store = store};
}
