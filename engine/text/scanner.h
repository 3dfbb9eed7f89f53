/*
 * The tokens of C, as far as print formats use them. The first thing that is not understood ends
 * the text and sets `failed`, so a parser needs no other test to end its loops.
 */
#pragma once

#include "text/integer.h"

enum {
    NAME_SIZE = 128
};

struct scanner {
    const char *at;
    uint8_t long_size;
    bool failed;
};

struct type_name {
    struct integer_type type; /* of size 0 if we do not know it */
    bool is_bool, is_pointer;
};

void scan_require(struct scanner *scanner, bool condition);

/* The next character that is not a space; 0 at the end. */
char scan_peek(struct scanner *scanner);
bool scan_looking_at(struct scanner *scanner, const char *token);
void scan_expect(struct scanner *scanner, const char *token);

/* Each takes what it names if that comes next, and otherwise nothing. */
bool scan_token(struct scanner *scanner, const char *token);
bool scan_name(struct scanner *scanner, char name[NAME_SIZE]);
bool scan_cast(struct scanner *scanner, struct type_name *name); /* a type in parentheses */
bool scan_declaration(struct scanner *scanner, struct type_name *type,
                      char name[NAME_SIZE]); /* to = */

/* At a digit. */
uint64_t scan_number(struct scanner *scanner, struct integer_type *type);

/* The text of the adjacent literals in these quotes, which the caller frees. */
char *scan_quoted(struct scanner *scanner, const char *quote);
