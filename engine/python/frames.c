#include "python/frames.h"

#include "data/abi.h"
#include "python/chain.h"
#include "python/lines.h"
#include "python/objects.h"

enum {
    ATTEMPTS = 4,
    CODE_HEADER_ROOM = 256,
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

struct walker {
    struct events *events;
    struct snapshot *snapshot;
    struct runtime *runtime;
    struct codes *codes;
    struct chain chain, spare_chain;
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
    for (size_t i = 0; i < walker->chain.count; i++) {
        const struct code *code =
            table_get(&walker->codes->by_address, walker->chain.links[i].code);

        if (!code || code->trusted_until <= walker->events->now)
            ranges[count++] = (struct range){walker->chain.links[i].code, size};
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
    for (size_t i = 0; i < walker->chain.count; i++) {
        const struct link *link = &walker->chain.links[i];
        struct code *code = table_get(&walker->codes->by_address, link->code);
        bool has_line = !link->has_ended && !link->has_moved_on;
        uint64_t offset;

        if (code->is_trampoline)
            continue;
        if (!find_offset(walker, link, code, &offset)) {
            code->trusted_until = 0;
            return false;
        }
        walker->stack.position = hash_mix(walker->stack.position + code->function + offset);
        walker->stack.frames[walker->stack.count++] =
            has_line ? address_of_line(walker, code, offset) : code->function;
    }
    return true;
}

struct python_stack *walker_walk(struct walker *walker, struct runtime *runtime,
                                 struct codes *codes, uint64_t thread_state,
                                 struct footprint *footprint)
{
    struct python_stack *stack = &walker->stack;
    struct chain_reader reader = {runtime, thread_state, footprint, walker->snapshot,
                                  &walker->spare_chain};

    walker->runtime = runtime;
    walker->codes = codes;
    stack->native_ip = stack->position = stack->count = 0;
    for (int attempt = 1; attempt <= ATTEMPTS; attempt++) {
        if (chain_read(&reader, &walker->chain) && check_codes(walker) && name_links(walker))
            break;
        stack->position = stack->count = 0;
    }
    return stack;
}
