/*
 * Call frame information, as .eh_frame and .debug_frame have it: an entry for each function (an
 * FDE), which continues one that many functions have in common (a CIE). This finds the entry for an
 * address, and cfi_program.h runs it.
 *
 * libdw can do both. But it must have a whole section in memory, and takes five times as long for
 * each address, which together was a third of the time for a profile of a large program.
 */
#pragma once

#include "symbols/cfi_program.h"
#include "symbols/file_view.h"

enum {
    CFI_INDEX_HEAD_SIZE = 12 /* of an .eh_frame_hdr as linkers write it */
};

struct cfi_source {
    struct file_view *view;
    uint64_t address; /* of its first byte */
    uint8_t address_size;
    bool swap;
    bool is_debug_frame;
};

struct cfi;

/* Both take the view over. In this one it starts with the entries, which are all read. */
struct cfi *cfi_new(struct cfi_source source);

/* In this one it has an .eh_frame_hdr at that address. NULL if that has no table to search. */
struct cfi *cfi_new_indexed(struct cfi_source source, uint64_t index_address);

void cfi_free(struct cfi *cfi);

/* The address of the entries that an .eh_frame_hdr is for; 0 if it is malformed. */
uint64_t cfi_entries_address(struct cfi_source index);

/* False if no entry covers the address. cfi may be NULL. */
bool cfi_find(struct cfi *cfi, uint64_t address, struct cfi_program *program);
