#include "arch/x86.h"

#define XMM(number) "XMM" #number, "XMM" #number

/* clang-format off */
const char *const x86_register_labels[SAMPLE_REGISTERS] = {
    "AX", "BX", "CX", "DX", "SI", "DI", "BP", "SP", "IP", "FLAGS", "CS", "SS", "DS", "ES", "FS", "GS",
    "R8", "R9", "R10", "R11", "R12", "R13", "R14", "R15",
    [32] = XMM(0), XMM(1), XMM(2), XMM(3), XMM(4), XMM(5), XMM(6), XMM(7),
    XMM(8), XMM(9), XMM(10), XMM(11), XMM(12), XMM(13), XMM(14), XMM(15),
};
/* clang-format on */

enum {
    DIRECT_CALL = 0xe8,
    DIRECT_CALL_SIZE = 5,
    INDIRECT = 0xff,   /* the ModR/M byte after it says which operation */
    INDIRECT_CALL = 2, /* in the middle field of that byte */
    MODE_REGISTER = 3,
    BASE_IN_SIB = 4,
    NO_BASE = 5, /* in mode 0: there is a 32-bit displacement instead */
};

/* The size of an operand, from its ModR/M byte and the one after that. */
static size_t operand_size(uint8_t modrm, uint8_t sib)
{
    static const uint8_t displacements[] = {0, 1, 4, 0};
    unsigned mode = modrm >> 6;
    bool has_sib = mode != MODE_REGISTER && (modrm & 7) == BASE_IN_SIB;
    unsigned base = (has_sib ? sib : modrm) & 7;

    return 1 + has_sib + (mode == 0 && base == NO_BASE ? 4 : displacements[mode]);
}

/* Instructions cannot be decoded backwards, so each size of call is tried. */
bool x86_ends_with_call(const uint8_t *code)
{
    for (size_t size = 2; size <= MAX_CALL_SIZE; size++) {
        const uint8_t *start = code + MAX_CALL_SIZE - size;

        if (start[0] == INDIRECT && (start[1] >> 3 & 7) == INDIRECT_CALL &&
            size == 1 + operand_size(start[1], size > 2 ? start[2] : 0))
            return true;
    }
    return code[MAX_CALL_SIZE - DIRECT_CALL_SIZE] == DIRECT_CALL;
}
