#include "python/frames.h"

#include "data/abi.h"
#include "python/lines.h"
#include "python/objects.h"

enum {
    ATTEMPTS = 4,
    MAX_LINKS = 4 * MAX_FRAMES,   /* with the interpreter's own frames between */
    FIRST_OWNER_WITHOUT_CODE = 3, /* the interpreter, or the C stack */
    REFERENCE_TAG_BITS = 3,
    CODE_HEADER_ROOM = 256,
    CODE_UNIT = 2,
    MAX_CODES = 1 << 16,
    MAX_TABLE_BYTES = 32 << 20,
    AGE_OVER_TRUST = 8,
    LONGEST_TRUST_NS = 100000000,
};

/* A code object can be freed and its address reused. Another one differs in some of this. */
struct code_identity {
    uint64_t name, file, lines, units;
    int64_t first_line;
};

struct code {
    struct code_identity identity;
    uint64_t function;  /* its address in the recording */
    bool is_trampoline; /* one that the interpreter puts under a call of __init__ */
    uint64_t first_seen_at, trusted_until;
    GBytes *lines;
    uint64_t last_offset;
    int64_t last_line;
};

/* A frame as it was copied. */
struct link {
    uint64_t code, instruction;
    int32_t copy;
};

struct walker {
    struct events *events;
    struct snapshot *snapshot;
    struct runtime *runtime;
    struct codes *codes;
    size_t link_count;
    struct link links[MAX_FRAMES];
    uint8_t headers[MAX_FRAMES * CODE_HEADER_ROOM];
    struct python_stack stack;
};

static void code_free(void *data)
{
    struct code *code = data;

    if (code)
        g_bytes_unref(code->lines);
    g_free(code);
}

void codes_clear(struct codes *codes)
{
    table_clear(&codes->by_address, code_free);
    codes->table_bytes = 0;
}

struct walker *walker_new(struct events *events)
{
    struct walker *walker = g_new0(struct walker, 1);

    walker->events = events;
    walker->snapshot = snapshot_new();
    return walker;
}

void walker_free(struct walker *walker)
{
    snapshot_free(walker->snapshot);
    g_free(walker);
}

/* The chain of frames, which changes all the time */

#define GET(walker, address, to) snapshot_get((walker)->snapshot, address, to, sizeof(*(to)))

static bool get_leaf(struct walker *walker, uint64_t thread_state, uint64_t *frame)
{
    const struct layout *layout = &walker->runtime->layout;
    bool has_cframe = layout->minor == 11 || layout->minor == 12;

    return GET(walker, thread_state + layout->thread_frame, frame) &&
           (!has_cframe || GET(walker, *frame + layout->cframe_frame, frame));
}

/* Up to 3.10 a frame has the offset of its instruction, and -1 before the first. */
static bool get_instruction(struct walker *walker, uint64_t frame, struct link *link)
{
    const struct layout *layout = &walker->runtime->layout;
    int32_t last;

    if (layout->minor >= 11)
        return GET(walker, frame + layout->frame_instruction, &link->instruction);
    if (!GET(walker, frame + layout->frame_instruction, &last))
        return false;
    link->instruction = (uint64_t)MAX(last, 0) * (layout->minor == 10 ? CODE_UNIT : 1);
    return true;
}

/*
 * A frame that has called another without going through C has stored its stack top. If it has not,
 * it is the leaf, and the frames found before it had returned by the time that they were copied.
 */
static bool drop_returned(struct walker *walker, uint64_t frame, bool *is_called_inline)
{
    const struct layout *layout = &walker->runtime->layout;
    int32_t stack_top = 0;
    uint8_t is_entry = 0;

    if ((layout->frame_stack_top && !GET(walker, frame + layout->frame_stack_top, &stack_top)) ||
        (layout->frame_is_entry && !GET(walker, frame + layout->frame_is_entry, &is_entry)))
        return false;
    if (*is_called_inline && stack_top < 0)
        walker->link_count = 0;
    *is_called_inline = !is_entry;
    return true;
}

static bool add_link(struct walker *walker, uint64_t frame, bool *is_called_inline)
{
    const struct layout *layout = &walker->runtime->layout;
    struct link link = {0};
    uint8_t owner = 0;

    if (layout->frame_owner && !GET(walker, frame + layout->frame_owner, &owner))
        return false;
    if (owner >= FIRST_OWNER_WITHOUT_CODE) {
        *is_called_inline = false;
        return true;
    }
    if (!drop_returned(walker, frame, is_called_inline) ||
        !GET(walker, frame + layout->frame_code, &link.code) ||
        !get_instruction(walker, frame, &link) ||
        (layout->frame_copy && !GET(walker, frame + layout->frame_copy, &link.copy)))
        return false;
    if (owner) /* throw() links a generator's frame to a running one */
        *is_called_inline = false;
    link.code &= ~(uint64_t)REFERENCE_TAG_BITS;
    walker->links[walker->link_count++] = link;
    return true;
}

static bool copy_links(struct walker *walker, uint64_t thread_state)
{
    uint64_t frame, milestone = 0;
    bool is_called_inline = false;

    walker->link_count = 0;
    if (!get_leaf(walker, thread_state, &frame))
        return false;
    for (size_t steps = 1; frame && walker->link_count < MAX_FRAMES; steps++) {
        if (frame == milestone || steps == MAX_LINKS) /* a torn chain can run in a circle */
            return false;
        if (!(steps & (steps - 1)))
            milestone = frame;
        if (!add_link(walker, frame, &is_called_inline) ||
            !GET(walker, frame + walker->runtime->layout.frame_caller, &frame))
            return false;
    }
    return true;
}

/* Code objects, which do not change */

static uint64_t word_in(const uint8_t *header, uint32_t offset)
{
    return load64(header + offset, false);
}

/* As much of a code object as holds every member that is read of it. */
static size_t header_size(const struct layout *layout)
{
    uint32_t members[] = {layout->code_file,       layout->code_name,     layout->code_lines,
                          layout->code_first_line, layout->object_header, layout->object_type};
    size_t last = 0;

    for (size_t i = 0; i < G_N_ELEMENTS(members); i++)
        last = MAX(last, members[i]);
    return last + sizeof(uint64_t);
}

static bool is_code(struct walker *walker, const uint8_t *header)
{
    uint64_t type = word_in(header, walker->runtime->layout.object_type);

    if (!walker->codes->type && type_is_named(walker->runtime, type, "code"))
        walker->codes->type = type;
    return type && type == walker->codes->type;
}

static bool is_full(const struct codes *codes)
{
    return codes->by_address.count >= MAX_CODES || codes->table_bytes >= MAX_TABLE_BYTES;
}

static struct code *code_new(struct walker *walker, const struct code_identity *identity)
{
    g_autofree char *name = object_text(walker->runtime, identity->name);
    g_autofree char *file = object_text(walker->runtime, identity->file);
    GBytes *lines = name && file ? object_bytes(walker->runtime, identity->lines) : NULL;

    if (!lines)
        return NULL;
    walker->codes->table_bytes += g_bytes_get_size(lines);

    struct code code = {.identity = *identity,
                        .first_seen_at = walker->events->now,
                        .lines = lines,
                        .last_offset = UINT64_MAX};

    code.is_trampoline = g_str_equal(name, "__init__") && g_str_equal(file, name);
    code.function = code.is_trampoline ? 0 : events_function(walker->events, name, file);
    return g_memdup2(&code, sizeof(code));
}

/* Code that has lived long is unlikely to go soon, so it is checked ever more seldom. */
static bool check_code(struct walker *walker, uint64_t address, const uint8_t *header)
{
    const struct layout *layout = &walker->runtime->layout;
    struct table *known = &walker->codes->by_address;
    struct code *code = table_get(known, address);
    uint64_t now = walker->events->now;
    struct code_identity identity = {
        .name = word_in(header, layout->code_name),
        .file = word_in(header, layout->code_file),
        .lines = word_in(header, layout->code_lines),
        .units = layout->code_instructions ? word_in(header, layout->object_header) : 0,
        .first_line = (int32_t)load32(header + layout->code_first_line, false),
    };

    if (!is_code(walker, header))
        return false;
    if (!code || memcmp(&code->identity, &identity, sizeof(identity)) != 0) {
        if (is_full(walker->codes) || !(code = code_new(walker, &identity)))
            return false;
        code_free(table_put(known, address, code));
    }
    code->trusted_until = now + MIN((now - code->first_seen_at) / AGE_OVER_TRUST, LONGEST_TRUST_NS);
    return true;
}

static bool check_codes(struct walker *walker)
{
    size_t count = 0, size = header_size(&walker->runtime->layout);
    struct range ranges[MAX_FRAMES];

    if (is_full(walker->codes))
        codes_clear(walker->codes);
    for (size_t i = 0; i < walker->link_count; i++) {
        const struct code *code = table_get(&walker->codes->by_address, walker->links[i].code);

        if (!code || code->trusted_until <= walker->events->now)
            ranges[count++] = (struct range){walker->links[i].code, size};
    }
    if (count &&
        (size > CODE_HEADER_ROOM || memory_read_ranges(&walker->runtime->memory, ranges, count,
                                                       walker->headers) != count * size))
        return false;
    for (size_t i = 0; i < count; i++)
        if (!check_code(walker, ranges[i].address, walker->headers + i * size))
            return false;
    return true;
}

/* False if the frame's instruction is not one of its code's, which shows a torn read. */
static bool find_offset(struct walker *walker, const struct link *link, const struct code *code,
                        uint64_t *offset)
{
    const struct layout *layout = &walker->runtime->layout;
    struct memory *memory = &walker->runtime->memory;
    uint64_t first = link->code + layout->code_instructions;

    *offset = link->instruction;
    if (layout->minor <= 10)
        return true;
    if (link->copy > 0) { /* the copies' addresses follow a word with their number */
        uint64_t copies = memory_word(memory, link->code + layout->code_copies);

        first = memory_word(memory, copies + (1 + (uint64_t)link->copy) * sizeof(first));
    }
    *offset = link->instruction == first - CODE_UNIT ? 0 : link->instruction - first;
    return *offset / CODE_UNIT < code->identity.units;
}

static uint64_t address_of_line(struct walker *walker, struct code *code, uint64_t offset)
{
    if (offset != code->last_offset) {
        struct bytes table;

        table.data = g_bytes_get_data(code->lines, &table.size);
        code->last_offset = offset;
        code->last_line =
            line_at(walker->runtime->layout.minor, table, code->identity.first_line, offset);
    }
    return code->function + ((uint64_t)code->last_line < PYTHON_CODE_SIZE ? code->last_line : 0);
}

static bool name_links(struct walker *walker)
{
    for (size_t i = 0; i < walker->link_count; i++) {
        struct code *code = table_get(&walker->codes->by_address, walker->links[i].code);
        uint64_t offset;

        if (code->is_trampoline)
            continue;
        if (!find_offset(walker, &walker->links[i], code, &offset)) {
            code->trusted_until = 0;
            return false;
        }
        walker->stack.position = hash_mix(walker->stack.position + code->function + offset);
        walker->stack.frames[walker->stack.count++] = address_of_line(walker, code, offset);
    }
    return true;
}

struct python_stack *walker_walk(struct walker *walker, struct runtime *runtime,
                                 struct codes *codes, uint64_t thread_state,
                                 struct footprint *footprint)
{
    struct python_stack *stack = &walker->stack;

    walker->runtime = runtime;
    walker->codes = codes;
    stack->native_ip = stack->position = stack->count = 0;
    for (int attempt = 1; attempt <= ATTEMPTS; attempt++) {
        snapshot_take(walker->snapshot, &runtime->memory, footprint);
        if (copy_links(walker, thread_state) && snapshot_was_whole(walker->snapshot) &&
            check_codes(walker) && name_links(walker))
            break;
        stack->position = stack->count = 0;
    }
    return stack;
}
