#include "base/hash.h"
#include "stack/namer.h"

enum {
    MAX_INLINE_DEPTH = 128
};

/* The frames of one binary. */
struct code {
    uint64_t id;
    struct frames *frames;
    struct code *next;        /* the same code under another path */
    struct frame nameless;    /* the function of addresses that have no symbol */
    struct frame named;       /* all the others as one */
    struct table sites[2];    /* by is_return, then by site_key() */
    GHashTable *functions[2]; /* by inlined, then by name; made for the first */
    struct table by_symbol;   /* some of those again, to spare reading the name */
    struct unwind_rules *rules;
    bool is_slow_to_name, is_with_namer;
    char path[];
};

char *line_new(const char *text)
{
    char *line = g_utf8_make_valid(text, -1);

    for (char *at = line; *at; at = g_utf8_next_char(at))
        if (!g_ascii_isprint(*at) && g_unichar_iscntrl(g_utf8_get_char(at)))
            memset(at, '?', g_utf8_next_char(at) - at);
    return line;
}

char *label_new(const char *name)
{
    return g_strdelimit(line_new(name), ";", ':');
}

static bool is_label(const char *name)
{
    while (g_ascii_isprint(*name) && *name != ';')
        name++;
    return !*name;
}

static void set_label(struct frames *frames, struct frame *frame, const char *name)
{
    g_autofree char *mended = is_label(name) ? NULL : label_new(name);
    const char *label = mended ?: name;

    frame->label_length = strlen(label);
    frame->label = g_string_chunk_insert_len(frames->labels, label, frame->label_length);
}

static void codes_free(void *first)
{
    for (struct code *code = first, *next; code; code = next) {
        next = code->next;
        for (int i = 0; i < 2; i++) {
            table_clear(&code->sites[i], NULL);
            g_clear_pointer(&code->functions[i], g_hash_table_unref);
        }
        table_clear(&code->by_symbol, NULL);
        unwind_rules_free(code->rules);
        g_free(code);
    }
}

struct frames *frames_new(void)
{
    struct frames *frames = aligned_alloc(_Alignof(struct frames), sizeof(*frames));

    if (!frames)
        g_error("out of memory");
    memset(frames, 0, sizeof(*frames));
    frames->labels = g_string_chunk_new(1 << 14);
    for (int in_kernel = 0; in_kernel < 2; in_kernel++) {
        struct site *site = &frames->unmapped[in_kernel];

        site->frame =
            (struct frame){.kind = BINARY_OTHER, .in_kernel = in_kernel, .function = &site->frame};
        site->has_inlines = site->has_rule = true;
        set_label(frames, &site->frame, "[unknown]");
    }
    return frames;
}

void frames_free(struct frames *frames)
{
    g_clear_pointer(&frames->namer, namer_free);
    table_clear(&frames->codes, codes_free);
    arena_clear(&frames->sites);
    g_string_chunk_free(frames->labels);
    free(frames);
}

static struct code *code_new(struct frames *frames, uint64_t id, struct binary *binary)
{
    size_t path_size = strlen(binary->path) + 1;
    struct code *code = g_malloc0(sizeof(*code) + path_size);
    g_autofree char *file = g_path_get_basename(binary->path);
    g_autofree char *label = g_strdup_printf(*file == '[' ? "%s" : "[%s]", file);

    code->id = id;
    code->frames = frames;
    code->is_slow_to_name = binary_is_slow_to_name(binary);
    code->nameless = (struct frame){
        .dso = memcpy(code->path, binary->path, path_size),
        .kind = binary->kind,
        .in_kernel = binary->kind == BINARY_KERNEL || binary->kind == BINARY_MODULE ||
                     binary->kind == BINARY_BPF,
        .function = &code->nameless,
    };
    set_label(frames, &code->nameless, label);
    code->named = code->nameless;
    code->named.name = code->named.label;
    code->named.function = &code->named;
    return code;
}

static struct code *code_of(struct frames *frames, struct binary *binary)
{
    uint64_t id = binary_code_id(binary);
    struct code *code = table_get(&frames->codes, id);

    while (code && strcmp(code->path, binary->path) != 0)
        code = code->next;
    if (!code) {
        code = code_new(frames, id, binary);
        code->next = table_put(&frames->codes, id, code);
    }
    return code;
}

/* By name, because each copy of an inlined function may have a string of its own. */
static const struct frame *function_of(struct code *code, const char *name, bool inlined)
{
    if (!name)
        return &code->nameless;
    if (!code->functions[inlined])
        code->functions[inlined] = g_hash_table_new(hash_text, g_str_equal);

    struct frame *function = g_hash_table_lookup(code->functions[inlined], name);

    if (!function) {
        function = arena_take(&code->frames->sites, sizeof(*function));
        *function = code->nameless;
        function->name = name;
        function->inlined = inlined;
        function->function = function;
        set_label(code->frames, function, name);
        g_hash_table_insert(code->functions[inlined], (char *)name, function);
    }
    return function;
}

static const struct frame *function_at(struct code *code, const struct symbol *symbol)
{
    if (!symbol)
        return &code->nameless;

    const struct frame *function = table_get(&code->by_symbol, (uintptr_t)symbol);

    if (!function) {
        function = function_of(code, symbol->name, false);
        table_put(&code->by_symbol, (uintptr_t)symbol, (void *)function);
    }
    return function;
}

static struct frame frame_in(const struct frame *function, bool inlined,
                             const struct symbol *symbol, uint64_t address)
{
    struct frame frame = *function;

    frame.symbol = symbol;
    frame.address = address;
    frame.has_address = true;
    frame.inlined = inlined;
    return frame;
}

static uint64_t site_lookup_address(const struct site *site)
{
    return site->frame.address - site->is_return;
}

static void name_site(struct site *site, const struct symbol *symbol)
{
    site->frame = frame_in(function_at(site->code, symbol), false, symbol, site->frame.address);
    site->is_trap = symbol && site->frame.kind == BINARY_KERNEL && is_trap_entry(symbol->name);
}

/* As symbol_at() does, given what it finds at first. */
static void take_answer(struct site *site, const struct symbol *symbol)
{
    if (!symbol && site->is_return)
        symbol = code_symbol(site->code->id, site->frame.address);
    name_site(site, symbol);
}

const struct frame *site_function(struct site *site)
{
    if (!site->frame.function && site->is_with_namer)
        namer_collect(site->code->frames->namer, take_answer);
    if (!site->frame.function)
        take_answer(site, code_symbol(site->code->id, site_lookup_address(site)));
    return site->frame.function;
}

void site_ask_namer(struct site *site)
{
    struct code *code = site->code;
    bool starts_reading = !code->is_with_namer;

    if (!code->frames->namer)
        code->frames->namer = namer_new();
    site->is_with_namer = code->is_with_namer = true;
    namer_ask(code->frames->namer, (struct question){site, code->id, site_lookup_address(site)},
              starts_reading);
}

void site_load_inlines(struct site *site)
{
    struct source_place places[MAX_INLINE_DEPTH];
    size_t count =
        code_functions(site->code->id, site_lookup_address(site), places, MAX_INLINE_DEPTH);

    site->has_inlines = true;
    site->inline_count = count ? count - 1 : 0;
    if (site->inline_count)
        site_function(site);
    site->inlines = arena_take(&site->code->frames->sites, site->inline_count * sizeof(*site));
    for (size_t i = 0; i < site->inline_count; i++)
        site->inlines[i] = (struct site){
            .frame = frame_in(function_of(site->code, places[i].function, true), true,
                              site->frame.symbol, site->frame.address),
            .is_return = site->is_return,
            .inline_depth = site->inline_count - i,
            .code = site->code,
        };
}

const struct frame *site_binary(const struct site *site)
{
    if (!site->code)
        return &site->frame;
    return site->frame.name ? &site->code->named : &site->code->nameless;
}

static void site_load_source(struct site *site)
{
    struct source_place places[MAX_INLINE_DEPTH];
    size_t count = code_places(site->code->id, site_lookup_address(site), places, MAX_INLINE_DEPTH);

    site->has_source = true;
    if (site->frame.kind == BINARY_JIT && site->frame.symbol)
        site->source = jit_symbol_place(site->frame.symbol, site_lookup_address(site));
    else if (site->inline_depth < count)
        site->source = places[count - 1 - site->inline_depth];
}

struct source_place frame_source(const struct frame *frame)
{
    struct site *site = (struct site *)frame;

    if (!frame->has_address)
        return (struct source_place){0};
    if (!site->has_source)
        site_load_source(site);
    return site->source;
}

/*
 * A call that never returns may be a function's last instruction, so a return address is looked up
 * a byte earlier. But one that only pretends, like a signal trampoline's, starts its function.
 */
static const struct symbol *symbol_at(struct binary *binary, uint64_t address, bool is_return,
                                      uint64_t time)
{
    const struct symbol *symbol = binary_symbol(binary, address - is_return, time);

    return symbol || !is_return ? symbol : binary_symbol(binary, address, time);
}

/* A JIT reuses its addresses, so there a site is an offset in one symbol. */
static uint64_t site_key(struct binary *binary, uint64_t offset, bool is_return, uint64_t time)
{
    if (binary->kind != BINARY_JIT)
        return offset;
    return offset ^ hash_mix((uintptr_t)symbol_at(binary, offset, is_return, time));
}

static struct site *site_new(struct code *code, struct binary *binary, uint64_t offset,
                             bool is_return, uint64_t time)
{
    uint64_t address = binary_address(binary, offset - is_return) + is_return;
    struct site *site = arena_take(&code->frames->sites, sizeof(*site));

    *site = (struct site){
        .frame = {.address = address, .kind = binary->kind}, .is_return = is_return, .code = code};
    if (!code->is_slow_to_name)
        name_site(site, symbol_at(binary, address, is_return, time));
    return site;
}

static struct site *site_of(const struct space *space, uint64_t address, bool is_return)
{
    struct code *code = space->code;
    struct binary *binary = space->map->binary;
    uint64_t offset = map_offset(space->map, address);
    uint64_t key = site_key(binary, offset, is_return, space->time);
    struct site *site = table_get(&code->sites[is_return], key);

    if (!site) {
        site = site_new(code, binary, offset, is_return, space->time);
        table_put(&code->sites[is_return], key, site);
    }
    return site;
}

struct space space_of(struct frames *frames, const struct task *task, unsigned cpumode,
                      uint64_t time)
{
    const struct maps *maps = cpumode == PERF_RECORD_MISC_KERNEL ? task->kernel : task->user;

    /* The mode counts from 1, so that no key is that of an empty cache entry. */
    uint64_t key = maps_version(maps) << 5 | (cpumode + 1) << 1;

    return (struct space){frames, task, cpumode, time, key, NULL, NULL};
}

static const struct map *find_map(struct space *space, uint64_t address)
{
    if (!space->map || address < space->map->start || address >= space->map->end) {
        space->map = task_find_map(space->task, space->cpumode, address);
        space->code = space->map ? code_of(space->frames, space->map->binary) : NULL;
    }
    return space->map;
}

static struct sighting sight(struct space *space, uint64_t address, bool is_return)
{
    bool follows_call = is_return && !is_python_address(address); /* which is a line */
    const struct map *map = find_map(space, address - follows_call);
    bool in_kernel = space->cpumode == PERF_RECORD_MISC_KERNEL ||
                     space->cpumode == PERF_RECORD_MISC_GUEST_KERNEL;
    struct site *site =
        map ? site_of(space, address, follows_call) : &space->frames->unmapped[in_kernel];

    return (struct sighting){
        .space = map && binary_names_change(map->binary) ? 0 : space->key | is_return,
        .address = address,
        .site = site,
        .map = map,
        .function = site->frame.function,
        .is_trap = site->is_trap,
    };
}

/* What has to make way goes next door, so that two hot addresses can share a slot. */
struct sighting *space_search(struct space *space, uint64_t address, bool is_return)
{
    size_t slot = space_slot(space, address, is_return);
    struct sighting *recent = space->frames->recent;
    uint8_t *tags = space->frames->tags;

    if (slot_has(space, slot ^ 1, address, is_return))
        return &recent[slot ^ 1];
    prefetch_to_write(&recent[slot]);

    struct sighting sighting = sight(space, address, is_return);

    if (tags[slot]) {
        recent[slot ^ 1] = recent[slot];
        tags[slot ^ 1] = tags[slot];
    }
    recent[slot] = sighting;
    tags[slot] = sighting.space ? space_tag(space, address, is_return) : 0;
    return &recent[slot];
}

const struct frame *frames_at(struct frames *frames, const struct task *task, unsigned cpumode,
                              uint64_t address, uint64_t time)
{
    struct space space = space_of(frames, task, cpumode, time);
    struct site *site = space_find(&space, address, false)->site;

    site_function(site);
    return &site->frame;
}

/* Only at the edge of a function, or where there are no rules, can a return not be from a call. */
static void load_rule(struct site *site, struct binary *binary, const struct call_convention *calls)
{
    struct code *code = site->code;
    uint64_t address = site_lookup_address(site);
    bool continues;

    if (binary->kind == BINARY_JIT && site->frame.symbol)
        site->rule = unwind_rule_in_jit(site->frame.symbol, calls, address);
    if (binary->kind != BINARY_FILE && binary->kind != BINARY_VDSO)
        return;
    if (!code->rules)
        code->rules = unwind_rules_new(binary, calls);
    site->rule = unwind_rules_find(code->rules, binary, address, &continues);
    site->lacks_origin = !continues;
}

const struct unwind_rule *sighting_load_rule(struct sighting *sighting,
                                             const struct call_convention *calls)
{
    struct site *site = sighting->site;

    if (!site->has_rule)
        load_rule(site, sighting->map->binary, calls);
    site->has_rule = true;
    return sighting->rule = site->rule;
}

enum return_origin sighting_load_origin(struct sighting *sighting)
{
    struct site *site = sighting->site;

    if (site->lacks_origin)
        site->origin = unwind_rules_origin(site->code->rules, sighting->map->binary,
                                           site_lookup_address(site) + 1);
    site->lacks_origin = false;
    sighting->follows_call = site->origin == RETURN_FROM_CALL;
    return site->origin;
}
