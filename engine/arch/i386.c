#include "arch/x86.h"

/* DWARF's numbers. */
/* clang-format off */
enum { EAX, ECX, EDX, EBX, ESP, EBP, ESI, EDI, EIP };
/* clang-format on */

/* A sigcontext, after its four segment registers. */
#define SAVED EDI, ESI, EBP, ESP, EBX, EDX, ECX, EAX, SAVED_OTHER, SAVED_OTHER, SAVED_PC

static const struct call_convention calls = {
    .word_size = 4,
    .sp = ESP,
    .fp = EBP,
    .return_column = EIP,
    .record_tops_frame = true,
    .code_mask = UINT32_MAX,
    .sample_numbers = BYTES(X86_AX, X86_CX, X86_DX, X86_BX, X86_SP, X86_BP, X86_SI, X86_DI, X86_IP),
    .sample_pc = X86_IP,
    .ends_with_call = x86_ends_with_call,
    /* mov $SYS_rt_sigreturn, %eax; int $0x80 */
    .signal.sigreturn = BYTES(0xb8, 0xad, 0, 0, 0, 0xcd, 0x80),
    .signal.offset = 12 + 128 + 20 + 16, /* three arguments, a siginfo, and a ucontext's head */
    .signal.registers = BYTES(SAVED),
    /* pop %eax; mov $SYS_sigreturn, %eax; int $0x80 */
    .old_signal.sigreturn = BYTES(0x58, 0xb8, 0x77, 0, 0, 0, 0xcd, 0x80),
    .old_signal.offset = 4 + 16, /* one argument */
    .old_signal.registers = BYTES(SAVED),
};

static const struct probe_operands probes = {
    .registers = WORDS("%ax", "%cx", "%dx", "%bx", "%sp", "%bp", "%si", "%di", "%ip"),
    .arguments = WORDS("+4(%sp)", "+8(%sp)", "+12(%sp)", "+16(%sp)", "+20(%sp)", "+24(%sp)"),
    .result = "%ax",
};

const struct architecture arch_i386 = {
    .machine = EM_386,
    .names = WORDS("i?86", "x86"),
    .seccomp_name = "x86",
    .register_labels = x86_register_labels,
    .user_registers = 0xfff,
    .calls = &calls,
    .probes = &probes,
};
