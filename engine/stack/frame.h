/*
 * Frames: places in code with their names. They are interned by binary and offset, so that equal
 * frames are one pointer whatever process or session they came from, and live as long as their
 * `struct frames`, which is used by one thread at a time.
 */
#pragma once

#include "machine/task.h"

/* The part that other folders read. The implementation keeps its own state after it. */
struct frame {
    const char *name;            /* of the function, inlined or not; NULL if unknown */
    const char *dso;             /* NULL if nothing was mapped there */
    const struct symbol *symbol; /* that contains the address, or NULL */
    uint64_t address;            /* within the binary */
    const char *label; /* one line of UTF-8 without ';': the name, "[dso]" or "[unknown]" */
    uint32_t label_length;
    enum binary_kind kind;
    bool in_kernel;
    bool inlined;
    bool has_address;             /* false where nothing was mapped, and for a whole function */
    const struct frame *function; /* stands for all of the function: it has no address or line */
};

/* Names come from outside. A line is UTF-8 without controls, and a label has no ';' either. */
char *line_new(const char *text);
char *label_new(const char *name);

struct frames;

struct frames *frames_new(void);
void frames_free(struct frames *frames);

/* The frame of one address, such as a sample's ip, never an inlined one. Never NULL. */
const struct frame *frames_at(struct frames *frames, const struct task *task, unsigned cpumode,
                              uint64_t address, uint64_t time);

/* The file and line that were executing in the frame's own function. Loads them on first use. */
struct source_place frame_source(const struct frame *frame);
