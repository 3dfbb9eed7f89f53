#include "arch/notation.h"

/* DWARF and samples agree on the numbers up to sp. */
enum {
    FP = 29,
    LR,
    SP,
    SAMPLE_PC,
};

#define X0_TO_SP                                                                                  \
    0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, \
        26, 27, 28, FP, LR, SP

static const char *const labels[SAMPLE_REGISTERS] = {
    TEN("x"), TEN("x1"), TEN("x2"), "lr", "sp", "pc", [46] = "vg",
};

/* Instructions are little-endian whatever the data is. */
static bool ends_with_call(const uint8_t *code)
{
    uint32_t last = load32(code + MAX_CALL_SIZE - 4, G_BYTE_ORDER == G_BIG_ENDIAN);

    return (last & 0xfc000000) == 0x94000000 || /* bl */
           (last & 0xfefff000) == 0xd63f0000;   /* blr, and its forms that check a signature */
}

static const struct call_convention calls = {
    .word_size = 8,
    .sp = SP,
    .fp = FP,
    .return_column = LR,
    .has_link_register = true,
    .code_mask = (UINT64_C(1) << 48) - 1,
    .sample_numbers = BYTES(X0_TO_SP),
    .sample_pc = SAMPLE_PC,
    .ends_with_call = ends_with_call,
    /* mov x8, #SYS_rt_sigreturn; svc #0 */
    .signal.sigreturn = BYTES(0x68, 0x11, 0x80, 0xd2, 0x01, 0, 0, 0xd4),
    .signal.offset = 128 + 176 + 8, /* a siginfo, the head of a ucontext, and the fault address */
    .signal.registers = BYTES(X0_TO_SP, SAVED_PC),
    .vdso_means_signal = true,
};

static const struct probe_operands probes = {
    .registers = WORDS(TEN("%x"), TEN("%x1"), TEN("%x2"), "%x30", "%sp"),
    .arguments = WORDS("%x0", "%x1", "%x2", "%x3", "%x4", "%x5", "%x6", "%x7"),
    .result = "%x0",
};

static struct plt_stub decode_stub(struct cursor code, uint64_t address)
{
    if (skip_code(&code, "\x5f\x24\x03\xd5")) /* bti c */
        address += 4;

    uint32_t adrp = cursor_u32(&code), ldr = cursor_u32(&code);

    if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
        return (struct plt_stub){STUB_NONE, 0}; /* not adrp x16, page; ldr x17, [x16, offset] */

    uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);
    uint64_t page = (address & ~0xfffULL) + sign_extend(pages << 11, 4) * 2;

    return (struct plt_stub){STUB_BY_SLOT, page + (ldr >> 10 & 0xfff) * 8};
}

const struct architecture arch_arm64 = {
    .machine = EM_AARCH64,
    .names = WORDS("aarch64*", "arm64"),
    .has_mapping_symbols = true,
    .name_32 = "arm",
    .seccomp_name = "aarch64",
    .glibc_mutex_size = 48,
    .register_labels = labels,
    .user_registers = (UINT64_C(2) << SAMPLE_PC) - 1,
    .calls = &calls,
    .probes = &probes,
    .plt = {decode_stub, R_AARCH64_GLOB_DAT, R_AARCH64_IRELATIVE},
    .trap_entries = WORDS("el1h_64_irq", "el1h_64_sync"),
};
