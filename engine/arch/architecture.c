#include "arch/architecture.h"

/* Of two whose patterns both match a name, the first is meant. */
static const struct architecture *const all[] = {
    &arch_x86_64,  &arch_i386, &arch_arm64, &arch_arm,  &arch_powerpc64,
    &arch_powerpc, &arch_s390, &arch_riscv, &arch_mips, &arch_loongarch,
};

static const struct architecture unknown = {.machine = EM_NONE};

const struct architecture *architecture_of(unsigned machine)
{
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
        if (all[i]->machine == machine)
            return all[i];
    return &unknown;
}

const struct architecture *architecture_named(const char *name)
{
    for (size_t i = 0; name && i < G_N_ELEMENTS(all); i++)
        for (const char *const *pattern = all[i]->names; *pattern; pattern++)
            if (g_pattern_match_simple(*pattern, name))
                return all[i];
    return &unknown;
}

const char *register_label(unsigned machine, unsigned number)
{
    const char *const *labels = architecture_of(machine)->register_labels;

    return labels && number < SAMPLE_REGISTERS ? labels[number] : NULL;
}

const char *register_name(unsigned machine, unsigned number)
{
    const char *label = register_label(machine, number);

    /* A wide register starts at an even number. */
    return g_strcmp0(label, register_label(machine, number ^ 1)) ? label : NULL;
}

bool is_trap_entry(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
        for (const char *const *entry = all[i]->trap_entries; entry && *entry; entry++)
            if (g_str_has_prefix(name, *entry))
                return true;
    return false;
}
