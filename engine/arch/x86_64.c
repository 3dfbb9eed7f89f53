#include "arch/x86.h"

/* DWARF's numbers. */
/* clang-format off */
enum { RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8, R9, R10, R11, R12, R13, R14, R15, RIP };
/* clang-format on */

static const struct call_convention calls = {
    .word_size = 8,
    .sp = RSP,
    .fp = RBP,
    .return_column = RIP,
    .record_tops_frame = true,
    .code_mask = UINT64_MAX,
    .sample_numbers =
        BYTES(X86_AX, X86_DX, X86_CX, X86_BX, X86_SI, X86_DI, X86_BP, X86_SP, X86_R8, X86_R8 + 1,
              X86_R8 + 2, X86_R8 + 3, X86_R8 + 4, X86_R8 + 5, X86_R8 + 6, X86_R8 + 7, X86_IP),
    .sample_pc = X86_IP,
    .ends_with_call = x86_ends_with_call,
    /* mov $SYS_rt_sigreturn, %rax; syscall */
    .signal.sigreturn = BYTES(0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05),
    .signal.offset = 40, /* the head of a ucontext */
    .signal.registers = BYTES(R8, R9, R10, R11, R12, R13, R14, R15, RDI, RSI, RBP, RBX, RDX, RAX,
                              RCX, RSP, SAVED_PC),
};

static const struct probe_operands probes = {
    .registers = WORDS("%ax", "%dx", "%cx", "%bx", "%si", "%di", "%bp", "%sp", "%r8", "%r9", "%r10",
                       "%r11", "%r12", "%r13", "%r14", "%r15", "%ip"),
    .arguments = WORDS("%di", "%si", "%dx", "%cx", "%r8", "%r9"),
    .result = "%ax",
};

static struct plt_stub decode_stub(struct cursor code, uint64_t address)
{
    const uint8_t *start = code.at;
    bool has_landing_pad = skip_code(&code, "\xf3\x0f\x1e\xfa"); /* endbr64 */

    if (has_landing_pad && skip_code(&code, "\x68")) /* push $index: half of a split stub */
        return (struct plt_stub){STUB_BY_INDEX, cursor_u32(&code)};
    if (skip_code(&code, "\x41\xbb")) /* mov $index, %r11d: mold */
        cursor_u32(&code);
    skip_code(&code, "\xf2");          /* bnd */
    if (!skip_code(&code, "\xff\x25")) /* jmp *slot(%rip) */
        return (struct plt_stub){STUB_NONE, 0};

    int32_t distance = cursor_u32(&code);

    return (struct plt_stub){STUB_BY_SLOT, address + (code.at - start) + distance};
}

const struct architecture arch_x86_64 = {
    .machine = EM_X86_64,
    .names = WORDS("x86_64"),
    .compat = &arch_i386,
    .name_32 = "i686",
    .register_labels = x86_register_labels,
    .user_registers = 0xff0fff, /* the kernel refuses DS, ES, FS and GS */
    .calls = &calls,
    .probes = &probes,
    .plt = {decode_stub, R_X86_64_GLOB_DAT, R_X86_64_IRELATIVE},
    .trap_entries = WORDS("asm_exc_", "asm_sysvec_", "asm_common_interrupt"),
};
