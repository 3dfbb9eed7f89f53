#include "data/registers.h"

#include <elf.h>
#include <glib.h>

/* clang-format off */
#define TEN(prefix) prefix "0", prefix "1", prefix "2", prefix "3", prefix "4", \
                    prefix "5", prefix "6", prefix "7", prefix "8", prefix "9"
#define XMM(number) "XMM" #number, "XMM" #number

static const char *const x86[64] = {
    "AX", "BX", "CX", "DX", "SI", "DI", "BP", "SP", "IP", "FLAGS", "CS", "SS", "DS", "ES", "FS", "GS",
    "R8", "R9", "R10", "R11", "R12", "R13", "R14", "R15",
    [32] = XMM(0), XMM(1), XMM(2), XMM(3), XMM(4), XMM(5), XMM(6), XMM(7),
    XMM(8), XMM(9), XMM(10), XMM(11), XMM(12), XMM(13), XMM(14), XMM(15),
};
static const char *const arm64[64] = {TEN("x"), TEN("x1"), TEN("x2"), "lr", "sp", "pc", [46] = "vg"};
static const char *const arm[64] = {TEN("r"), "r10", "fp", "ip", "sp", "lr", "pc"};
static const char *const powerpc[64] = {
    TEN("r"), TEN("r1"), TEN("r2"), "r30", "r31", "nip", "msr", "orig_r3", "ctr", "link", "xer", "ccr",
    "softe", "trap", "dar", "dsisr", "sier", "mmcra", "mmcr0", "mmcr1", "mmcr2", "mmcr3", "sier2",
    "sier3", "pmc1", "pmc2", "pmc3", "pmc4", "pmc5", "pmc6", "sdar", "siar",
};
static const char *const mips[64] = {
    "PC", "$1", "$2", "$3", "$4", "$5", "$6", "$7", "$8", "$9", TEN("$1"),
    "$20", "$21", "$22", "$23", "$24", "$25", [28] = "$28", "$29", "$30", "$31",
};
static const char *const riscv[64] = {
    "pc", "ra", "sp", "gp", "tp", "t0", "t1", "t2", "s0", "s1", "a0", "a1", "a2", "a3", "a4", "a5",
    "a6", "a7", "s2", "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11", "t3", "t4", "t5", "t6",
};
static const char *const s390[64] = {
    TEN("R"), "R10", "R11", "R12", "R13", "R14", "R15",
    TEN("FP"), "FP10", "FP11", "FP12", "FP13", "FP14", "FP15", "MASK", "PC",
};
/* clang-format on */

const char *register_label(unsigned elf_machine, unsigned number)
{
    static const struct {
        unsigned machine;
        const char *const *names;
    } machines[] = {{EM_X86_64, x86},  {EM_386, x86},     {EM_AARCH64, arm64},
                    {EM_ARM, arm},     {EM_PPC, powerpc}, {EM_PPC64, powerpc},
                    {EM_RISCV, riscv}, {EM_S390, s390},   {EM_MIPS, mips}};

    for (size_t i = 0; i < G_N_ELEMENTS(machines); i++)
        if (machines[i].machine == elf_machine && number < 64)
            return machines[i].names[number];
    return NULL;
}

const char *register_name(unsigned elf_machine, unsigned number)
{
    const char *label = register_label(elf_machine, number);

    return label && g_str_has_prefix(label, "XMM") ? NULL : label;
}
