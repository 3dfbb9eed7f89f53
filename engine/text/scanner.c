#include "text/scanner.h"

void scan_require(struct scanner *scanner, bool condition)
{
    if (!condition) {
        scanner->failed = true;
        scanner->at = "";
    }
}

char scan_peek(struct scanner *scanner)
{
    while (g_ascii_isspace(*scanner->at))
        scanner->at++;
    return *scanner->at;
}

bool scan_looking_at(struct scanner *scanner, const char *token)
{
    return scan_peek(scanner) == *token && !strncmp(scanner->at, token, strlen(token));
}

bool scan_token(struct scanner *scanner, const char *token)
{
    if (!scan_looking_at(scanner, token))
        return false;
    scanner->at += strlen(token);
    return true;
}

void scan_expect(struct scanner *scanner, const char *token)
{
    scan_require(scanner, scan_token(scanner, token));
}

static bool is_name_char(char c)
{
    return g_ascii_isalnum(c) || c == '_';
}

bool scan_name(struct scanner *scanner, char name[NAME_SIZE])
{
    size_t length = 0;

    if (!g_ascii_isdigit(scan_peek(scanner))) {
        while (is_name_char(*scanner->at) && length < NAME_SIZE - 1)
            name[length++] = *scanner->at++;
    }
    name[length] = '\0';
    return length;
}

/* It has the first type that holds it, of those that its base and its suffix allow. */
uint64_t scan_number(struct scanner *scanner, struct integer_type *type)
{
    bool is_decimal = *scanner->at != '0', is_unsigned = false;
    char *end;
    uint64_t value = g_ascii_strtoull(scanner->at, &end, 0);
    unsigned longs = 0;

    for (; *end && strchr("uUlL", *end); end++) {
        is_unsigned |= g_ascii_tolower(*end) == 'u';
        longs += g_ascii_tolower(*end) == 'l';
    }
    type->size = longs > 1 ? 8 : longs ? scanner->long_size : 4;
    if (value > (is_decimal && !is_unsigned ? INT32_MAX : UINT32_MAX))
        type->size = 8;
    type->is_signed = !is_unsigned && !(value >> (8 * type->size - 1));
    scanner->at = end;
    return value;
}

char *scan_quoted(struct scanner *scanner, const char *quote)
{
    g_autoptr(GString) escaped = g_string_new(NULL);

    while (scan_token(scanner, quote)) {
        const char *start = scanner->at;

        while (*scanner->at && *scanner->at != *quote)
            scanner->at += *scanner->at == '\\' && scanner->at[1] ? 2 : 1;
        g_string_append_len(escaped, start, scanner->at - start);
        scan_expect(scanner, quote);
    }
    return g_strcompress(scanner->failed ? "" : escaped->str);
}

/* Adds one word of a type's name to what is known of it. */
static void apply_type_word(const char *word, uint8_t long_size, struct integer_type *type)
{
    const struct {
        const char *words;
        struct integer_type type;
    } types[] = {
        {" u8 uint8_t bool Bool ", {1, false}},
        {" u16 uint16_t le16 be16 ushort ", {2, false}},
        {" u32 uint32_t le32 be32 uint gfp_t unsigned ", {4, false}},
        {" u64 uint64_t le64 be64 ", {8, false}},
        {" size_t ulong ", {long_size, false}},
        {" s8 int8_t char ", {1, true}},
        {" s16 int16_t short ", {2, true}},
        {" s32 int32_t pid_t int signed ", {4, true}},
        {" s64 int64_t loff_t ", {8, true}},
        {" ssize_t long ", {long_size, true}},
    };
    char spaced[NAME_SIZE + 2];

    g_snprintf(spaced, sizeof(spaced), " %s ", word + strspn(word, "_"));
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        if (!strstr(types[i].words, spaced))
            continue;
        if (!type->size || !strstr(" int signed unsigned ", spaced))
            type->size = types[i].type.size;
        type->is_signed &= types[i].type.is_signed;
        return;
    }
}

/* Takes names and stars, and returns how many names. The last is left in word. */
static unsigned scan_type(struct scanner *scanner, struct type_name *name, char word[NAME_SIZE])
{
    unsigned words = 0, longs = 0;

    *name = (struct type_name){.type.is_signed = true};
    for (char next[NAME_SIZE]; scan_name(scanner, next); words++) {
        apply_type_word(next, scanner->long_size, &name->type);
        name->is_bool |= !strcmp(next, "bool") || !strcmp(next, "_Bool");
        longs += !strcmp(next, "long");
        g_strlcpy(word, next, NAME_SIZE);
    }
    if (longs > 1)
        name->type.size = 8;
    while (scan_token(scanner, "*"))
        name->is_pointer = true;
    return words;
}

/* A lone name that we do not know is a type if an operand follows. */
bool scan_cast(struct scanner *scanner, struct type_name *name)
{
    const char *start = scanner->at;
    char word[NAME_SIZE];
    unsigned words = scan_token(scanner, "(") ? scan_type(scanner, name, word) : 0;

    if (words && scan_token(scanner, ")") &&
        (name->type.size || name->is_pointer || words > 1 || g_str_has_suffix(word, "_t") ||
         is_name_char(scan_peek(scanner)) || scan_peek(scanner) == '('))
        return true;
    scanner->at = start;
    return false;
}

bool scan_declaration(struct scanner *scanner, struct type_name *type, char name[NAME_SIZE])
{
    const char *start = scanner->at;

    if (scan_type(scanner, type, name) > 1 && scan_token(scanner, "="))
        return true;
    scanner->at = start;
    return false;
}
