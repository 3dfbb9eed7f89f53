/*
 * The code that a JIT compiler announced in a perf-PID.map or a jitdump file. Addresses get
 * reused, so a look-up takes a time; and a live file grows, so adding and finding may alternate.
 */
#pragma once

#include "symbols/binary.h"

struct jit_table;

struct jit_table *jit_table_new(void);
void jit_table_free(struct jit_table *table);

/* file_parsers. A table takes one kind. */
size_t jit_parse_map(void *table, struct bytes text);
size_t jit_parse_dump(void *table, struct bytes bytes);

/* The parser will be given a file from its start again. */
void jit_table_rewind(struct jit_table *table);

/* Whether it was given a line of a map, or a jitdump's header. */
bool jit_table_has_content(const struct jit_table *table);

/* The code from this offset on, up to the next one's, is of this line. */
struct jit_line {
    uint32_t offset, line;
    const char *file;
};

struct jit_code {
    struct symbol symbol;
    struct bytes frames; /* its .eh_frame; empty if the compiler wrote none */
    struct bytes lines;  /* of struct jit_line; the same */
    /* For the caller: a copy that outlives the table, once there is one. */
    const struct jit_code *lasting;
};

/*
 * The last code that was announced at an address by then, or NULL. With NO_TIME, or in a table that
 * has no times, the answer is also NULL if the address has had several names, and *is_reused is
 * set.
 */
struct jit_code *jit_table_find(const struct jit_table *table, uint64_t address, uint64_t time,
                                bool *is_reused);
