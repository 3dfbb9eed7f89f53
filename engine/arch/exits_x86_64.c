/* Decodes no more of an instruction than its length, and whether it branches or stores. */
#include "arch/exits.h"

/*
 * What follows each opcode, sixteen to a row as in Intel's maps:
 *   .  nothing     b  one byte        w  two bytes     z  two or four, by the operand size
 *   m  ModRM       B  ModRM and b     Z  ModRM and z   v  two, four or eight
 *   j  a jump's distance in one byte  J  in four       c  a call's
 *   p  it is a prefix                 x  it is invalid, or compilers never emit it
 */
static const char one_byte_map[] = "mmmmbzxxmmmmbzx."
                                   "mmmmbzxxmmmmbzxx"
                                   "mmmmbzpxmmmmbzpx"
                                   "mmmmbzpxmmmmbzpx"
                                   "pppppppppppppppp"
                                   "................"
                                   "xx.mppppzZbB...."
                                   "jjjjjjjjjjjjjjjj"
                                   "BZxBmmmmmmmmmmmm"
                                   "..........x....."
                                   "xxxx....bz......"
                                   "bbbbbbbbvvvvvvvv"
                                   "BBw...BZx.xx.bxx"
                                   "mmmmxxx.mmmmmmmm"
                                   "jjjjbbbbcJxj...."
                                   "p.pp..mm......mm";
static const char two_byte_map[] = "mmmmx.....x.xm.x"
                                   "mmmmmmmmmmmmmmmm"
                                   "mmmmxxxxmmmmmmmm"
                                   "......x..x.xxxxx"
                                   "mmmmmmmmmmmmmmmm"
                                   "mmmmmmmmmmmmmmmm"
                                   "mmmmmmmmmmmmmmmm"
                                   "BBBBmmm.mmmmmmmm"
                                   "JJJJJJJJJJJJJJJJ"
                                   "mmmmmmmmmmmmmmmm"
                                   "...mBmxx...mBmmm"
                                   "mmmmmmmmmmBmmmmm"
                                   "mmBmBBBm........"
                                   "mmmmmmmmmmmmmmmm"
                                   "mmmmmmmmmmmmmmmm"
                                   "mmmmmmmmmmmmmmmm";

enum {
    ADD_TO_RM = 0x01,
    ADD_TO_REG = 0x03,
    ESCAPE = 0x0f,
    ESCAPE_38 = 0x38,
    ESCAPE_3A = 0x3a,
    NOTRACK = 0x3e,
    REX = 0x40,
    EVEX = 0x62,
    SEGMENT_FS = 0x64,
    SEGMENT_GS = 0x65,
    OPERAND_SIZE = 0x66,
    MOVE_TO_RM = 0x89,
    POP_OR_XOP = 0x8f,
    RET_AND_POP = 0xc2,
    RET = 0xc3,
    VEX_LONG = 0xc4,
    VEX_SHORT = 0xc5,
    UNARY_BYTE = 0xf6, /* these two have an immediate if they are `test` */
    UNARY = 0xf7,
    INDIRECT = 0xff,

    REX_B = 1,
    REX_X = 2,
    REX_R = 4,
    REX_W = 8,

    MODE_REGISTER = 3,
    RM_HAS_SIB = 4,
    RM_NO_BASE = 5,
    SIB_NO_INDEX = 4,
    STACK_POINTER = 4,
    REG_LAST_TEST = 1,
    REG_JUMP = 4,
};

enum map {
    MAP_ONE_BYTE,
    MAP_0F,
    MAP_0F38,
    MAP_0F3A,
    MAP_HALF_FLOATS = 5,
    MAP_MORE_HALF_FLOATS,
};

struct decoded {
    uint8_t rex, opcode;
    enum map map;
    bool is_16_bit, is_notrack, has_segment;
    unsigned mode, reg, rm;
    bool indexes_table;    /* table(,%reg,8) */
    bool is_plain_pointer; /* (%base) */
    unsigned base;
};

static void read_opcode(struct cursor *code, struct decoded *decoded)
{
    uint8_t byte = cursor_u8(code);

    for (; one_byte_map[byte] == 'p'; byte = cursor_u8(code)) {
        decoded->rex = (byte & 0xf0) == REX ? byte : 0;
        decoded->is_16_bit |= byte == OPERAND_SIZE;
        decoded->is_notrack |= byte == NOTRACK;
        decoded->has_segment |= byte == SEGMENT_FS || byte == SEGMENT_GS;
    }
    if (byte == VEX_SHORT || byte == VEX_LONG || byte == EVEX) {
        unsigned first = cursor_u8(code);

        decoded->map = byte == VEX_SHORT ? MAP_0F : first & (byte == EVEX ? 0x07 : 0x1f);
        cursor_take(code, byte == VEX_SHORT ? 0 : byte == VEX_LONG ? 1 : 2);
        byte = cursor_u8(code);
    } else if (byte == ESCAPE) {
        byte = cursor_u8(code);
        decoded->map = byte == ESCAPE_38 ? MAP_0F38 : byte == ESCAPE_3A ? MAP_0F3A : MAP_0F;
        if (decoded->map != MAP_0F)
            byte = cursor_u8(code);
    }
    decoded->opcode = byte;
}

static char operands_of(const struct decoded *decoded)
{
    switch (decoded->map) {
    case MAP_ONE_BYTE:
        return one_byte_map[decoded->opcode];
    case MAP_0F:
        return two_byte_map[decoded->opcode];
    case MAP_0F38:
    case MAP_HALF_FLOATS:
    case MAP_MORE_HALF_FLOATS:
        return 'm';
    case MAP_0F3A:
        return 'B';
    default:
        return 'x';
    }
}

static void read_modrm(struct cursor *code, struct decoded *decoded)
{
    uint8_t modrm = cursor_u8(code);

    decoded->mode = modrm >> 6;
    decoded->reg = modrm >> 3 & 7;
    decoded->rm = modrm & 7;

    bool has_sib = decoded->mode != MODE_REGISTER && decoded->rm == RM_HAS_SIB;
    unsigned sib = has_sib ? cursor_u8(code) : 0, base = has_sib ? sib & 7 : decoded->rm;
    bool has_no_base = decoded->mode == 0 && base == RM_NO_BASE;
    bool has_index = has_sib && ((sib >> 3 & 7) != SIB_NO_INDEX || decoded->rex & REX_X);
    uint32_t displacement = decoded->mode == 1                  ? cursor_u8(code)
                            : decoded->mode == 2 || has_no_base ? cursor_u32(code)
                                                                : 0;

    decoded->indexes_table = has_sib && has_no_base;
    decoded->base = base + (decoded->rex & REX_B ? 8 : 0);
    decoded->is_plain_pointer = decoded->mode != MODE_REGISTER && !has_no_base && !has_index &&
                                !displacement && !decoded->has_segment;
}

static size_t immediate_size(const struct decoded *decoded, char operands)
{
    size_t usual = decoded->is_16_bit && !(decoded->rex & REX_W) ? 2 : 4;

    if (decoded->map == MAP_ONE_BYTE && (decoded->opcode == UNARY_BYTE || decoded->opcode == UNARY))
        return decoded->reg > REG_LAST_TEST ? 0 : decoded->opcode == UNARY ? usual : 1;
    switch (operands) {
    case 'b':
    case 'B':
        return 1;
    case 'w':
        return 2;
    case 'c':
        return 4;
    case 'z':
    case 'Z':
        return usual;
    case 'v':
        return decoded->rex & REX_W ? 8 : usual;
    default:
        return 0;
    }
}

/* For the opcodes of one byte, other than the direct jumps. */
static enum flow flow_of(const struct decoded *decoded, uint32_t *sum)
{
    uint32_t rm = 1U << (decoded->rm + (decoded->rex & REX_B ? 8 : 0));
    uint32_t reg = 1U << (decoded->reg + (decoded->rex & REX_R ? 8 : 0));
    bool is_of_registers = decoded->mode == MODE_REGISTER;

    if (decoded->opcode == RET || decoded->opcode == RET_AND_POP)
        return FLOW_RETURN;
    if (decoded->opcode == POP_OR_XOP && decoded->reg != 0)
        return FLOW_UNKNOWN;
    if (decoded->opcode == INDIRECT && decoded->reg == REG_JUMP) {
        bool is_switch =
            decoded->is_notrack || decoded->indexes_table || (is_of_registers && *sum == rm);

        return is_switch ? FLOW_ONWARD : FLOW_INDIRECT_JUMP;
    }
    *sum = !is_of_registers                ? 0
           : decoded->opcode == ADD_TO_RM  ? rm
           : decoded->opcode == ADD_TO_REG ? reg
                                           : 0;
    return FLOW_ONWARD;
}

static unsigned dwarf_number(unsigned encoded)
{
    static const uint8_t first_eight[] = {0, 2, 1, 3, 7, 6, 4, 5};

    return encoded < G_N_ELEMENTS(first_eight) ? first_eight[encoded] : encoded;
}

struct instruction x86_64_instruction(struct cursor *code, uint32_t *sum)
{
    struct decoded decoded = {0};

    read_opcode(code, &decoded);

    char operands = operands_of(&decoded);

    if (operands == 'x')
        return (struct instruction){.flow = FLOW_UNKNOWN};
    if (strchr("mBZ", operands))
        read_modrm(code, &decoded);
    if (operands == 'j')
        return (struct instruction){.flow = FLOW_JUMP, .distance = (int8_t)cursor_u8(code)};
    if (operands == 'J')
        return (struct instruction){.flow = FLOW_JUMP, .distance = (int32_t)cursor_u32(code)};
    cursor_take(code, immediate_size(&decoded, operands));
    if (decoded.map != MAP_ONE_BYTE)
        return (struct instruction){.flow = FLOW_ONWARD};
    return (struct instruction){
        .flow = flow_of(&decoded, sum),
        .is_word_store = decoded.opcode == MOVE_TO_RM && decoded.rex & REX_W &&
                         decoded.is_plain_pointer && decoded.base != STACK_POINTER,
        .store = {.value = dwarf_number(decoded.reg + (decoded.rex & REX_R ? 8 : 0)),
                  .pointer = dwarf_number(decoded.base)}};
}
