#include "symbols/signature.h"

#include <dwarf.h>

#include "symbols/dwarf_file.h"

struct signatures {
    struct dwarf_file own, alt;
    Dwarf_Die unit; /* the latest, which often has the next function too */
    struct signature signature;
};

static bool begin_dwarf(struct dwarf_file *dwarf, const struct file *file)
{
    static const char *const needed[] = {"info",     "abbrev",   "str",    "str_offsets",
                                         "line_str", "addr",     "ranges", "rnglists",
                                         "loc",      "loclists", "types",  NULL};

    return elf_file_begin(&dwarf->elf, file) && dwarf_file_begin(dwarf, needed);
}

struct signatures *signatures_open(const struct elf_files *files)
{
    struct signatures signatures = {0};

    if (!begin_dwarf(&signatures.own, files->debug ? files->debug : files->code))
        return NULL;
    if (begin_dwarf(&signatures.alt, files->dwz))
        dwarf_setalt(signatures.own.dwarf, signatures.alt.dwarf);
    signatures.signature.parameters = g_array_new(false, false, sizeof(struct parameter));
    return g_memdup2(&signatures, sizeof(signatures));
}

void signatures_free(struct signatures *signatures)
{
    if (!signatures)
        return;
    g_array_unref(signatures->signature.parameters);
    dwarf_file_end(&signatures->own);
    dwarf_file_end(&signatures->alt);
    g_free(signatures);
}

/* 0 if there is none. */
static Dwarf_Word number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;

    return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number) == 0 ? number : 0;
}

static bool has_flag(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    bool flag;

    return dwarf_formflag(dwarf_attr_integrate(die, name, &attribute), &flag) == 0 && flag;
}

/* The type of an entry, without typedefs and qualifiers. False for void. */
static bool plain_type(Dwarf_Die *die, Dwarf_Die *type)
{
    Dwarf_Attribute attribute;

    return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), type) &&
           dwarf_peel_type(type, type) == 0;
}

static enum value_kind kind_of_number(Dwarf_Die *type)
{
    Dwarf_Die underlying;

    if (dwarf_tag(type) == DW_TAG_enumeration_type && plain_type(type, &underlying))
        type = &underlying;
    switch (number_of(type, DW_AT_encoding)) {
    case DW_ATE_unsigned:
    case DW_ATE_unsigned_char:
    case DW_ATE_boolean:
    case DW_ATE_UTF:
        return VALUE_UNSIGNED;
    case DW_ATE_signed:
    case DW_ATE_signed_char:
        return VALUE_SIGNED;
    case DW_ATE_float:
        return VALUE_FLOAT;
    default:
        return VALUE_OTHER;
    }
}

static struct value_type type_of(Dwarf_Die *die)
{
    Dwarf_Die type, target;
    Dwarf_Word size = 0;

    if (!plain_type(die, &type))
        return (struct value_type){VALUE_NONE, 0};
    if (dwarf_aggregate_size(&type, &size) != 0)
        size = 0;
    switch (dwarf_tag(&type)) {
    case DW_TAG_pointer_type:
        if (plain_type(&type, &target) && g_strcmp0(dwarf_diename(&target), "char") == 0)
            return (struct value_type){VALUE_STRING, size};
        G_GNUC_FALLTHROUGH;
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type:
        return (struct value_type){VALUE_POINTER, size};
    case DW_TAG_base_type:
    case DW_TAG_enumeration_type:
        return (struct value_type){size <= sizeof(uint64_t) ? kind_of_number(&type) : VALUE_OTHER,
                                   size};
    default:
        return (struct value_type){VALUE_OTHER, size};
    }
}

static void locate(struct parameter *parameter, Dwarf_Die *die, uint64_t address)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *operations;
    size_t count;

    if (dwarf_attr(die, DW_AT_const_value, &attribute)) {
        parameter->is_constant =
            dwarf_whatform(&attribute) == DW_FORM_sdata
                ? dwarf_formsdata(&attribute, &parameter->constant) == 0
                : dwarf_formudata(&attribute, (Dwarf_Word *)&parameter->constant) == 0;
    } else if (dwarf_attr(die, DW_AT_location, &attribute) &&
               dwarf_getlocation_addr(&attribute, address, &operations, &count, 1) == 1 &&
               count == 1 && operations->atom >= DW_OP_reg0 && operations->atom <= DW_OP_reg31) {
        parameter->in_register = operations->atom - DW_OP_reg0;
    }
}

static bool origin_of(Dwarf_Die *die, Dwarf_Die *origin)
{
    Dwarf_Attribute attribute;

    return dwarf_formref_die(dwarf_attr(die, DW_AT_abstract_origin, &attribute), origin);
}

/* The child of a function's code that is, or stands for, a parameter of its source. */
static bool find_instance(Dwarf_Die *function, const Dwarf_Die *declared, Dwarf_Die *instance)
{
    Dwarf_Die origin;

    for (int end = dwarf_child(function, instance); !end; end = dwarf_siblingof(instance, instance))
        if (instance->addr == declared->addr ||
            (origin_of(instance, &origin) && origin.addr == declared->addr))
            return true;
    return false;
}

static void add_parameter(GArray *parameters, Dwarf_Die *function, Dwarf_Die *declared,
                          uint64_t address)
{
    struct parameter parameter = {.name = dwarf_diename(declared), .in_register = -1};
    Dwarf_Die instance;
    bool has_instance = find_instance(function, declared, &instance);

    /* GCC declares hidden parameters that only some copies of a constructor have, and Go lists
     * a function's results among them. */
    if ((!has_instance && has_flag(declared, DW_AT_artificial)) ||
        has_flag(declared, DW_AT_variable_parameter))
        return;
    parameter.type = type_of(declared);
    if (has_instance)
        locate(&parameter, &instance, address);
    g_array_append_val(parameters, parameter);
}

/* The code may list its parameters in another order than the source, and leave some out. */
static void describe(struct signature *signature, Dwarf_Die *unit, Dwarf_Die *function,
                     uint64_t address)
{
    Dwarf_Die source, child;
    int language = dwarf_srclang(unit);

    if (!origin_of(function, &source))
        source = *function;
    g_array_set_size(signature->parameters, 0);
    for (int end = dwarf_child(&source, &child); !end; end = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);

        if (tag == DW_TAG_formal_parameter || tag == DW_TAG_GNU_formal_parameter_pack)
            add_parameter(signature->parameters, function, &child, address);
    }
    signature->result = type_of(function);
    signature->has_own_convention = number_of(function, DW_AT_calling_convention) > DW_CC_normal;
    signature->is_c = language == DW_LANG_C || language == DW_LANG_C89 || language == DW_LANG_C99 ||
                      language == DW_LANG_C11;
    signature->is_also_inlined = number_of(&source, DW_AT_inline) == DW_INL_inlined ||
                                 number_of(&source, DW_AT_inline) == DW_INL_declared_inlined;
}

static bool find_unit(struct signatures *signatures, uint64_t address)
{
    Dwarf_CU *unit = NULL;

    if (signatures->unit.addr && dwarf_haspc(&signatures->unit, address) == 1)
        return true;
    while (dwarf_get_units(signatures->own.dwarf, unit, &unit, NULL, NULL, &signatures->unit,
                           NULL) == 0)
        if (dwarf_haspc(&signatures->unit, address) == 1)
            return true;
    return false;
}

struct function_search {
    uint64_t address;
    Dwarf_Die found;
};

static int stop_at_function(Dwarf_Die *function, void *data)
{
    struct function_search *search = data;

    if (dwarf_haspc(function, search->address) != 1)
        return DWARF_CB_OK;
    search->found = *function;
    return DWARF_CB_ABORT;
}

const struct signature *signature_at(struct signatures *signatures, uint64_t address)
{
    struct function_search search = {.address = address};

    if (find_unit(signatures, address))
        dwarf_getfuncs(&signatures->unit, stop_at_function, &search, 0);
    if (!search.found.addr || dwarf_srclang(&signatures->unit) == DW_LANG_Mips_Assembler)
        return NULL;
    describe(&signatures->signature, &signatures->unit, &search.found, address);
    return &signatures->signature;
}
