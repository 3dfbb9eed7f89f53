#include "symbols/jit.h"

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

#include "symbols/jit_table.h"
#include "symbols/shared.h"

/* How stale a live table may be when it has an answer, or when its file has not been found. */
enum {
    REFRESH_US = 50000
};

struct source {
    const char *role;
    file_parser parse;
    struct file *file; /* once found, as is the table */
    struct jit_table *table;
    uint64_t offset;
};

struct jit {
    struct search *search;
    int32_t pid;
    struct source dump, map;
    const char *dump_path;
    bool is_live, has_same_clock;
    int64_t refreshed; /* 0: never */
};

char *jit_map_path(int32_t pid)
{
    return g_strdup_printf("/tmp/perf-%" PRId32 ".map", pid);
}

bool is_jitdump_path(const char *path)
{
    return g_str_has_suffix(path, ".dump") && g_pattern_match_simple("*/jit-*.dump", path);
}

/* JIT compilers stamp their code with CLOCK_MONOTONIC, which `perf record -k mono` selects. */
static bool uses_monotonic_clock(const struct header *header)
{
    const struct event_type *type = header->types->len ? header->types->pdata[0] : NULL;

    return type && type->attr.use_clockid && type->attr.clockid == CLOCK_MONOTONIC;
}

struct jit *jit_new(struct search *search, int32_t pid)
{
    struct jit jit = {
        .search = search,
        .pid = pid,
        .dump = {.role = "jitdump", .parse = jit_parse_dump},
        .map = {.role = "map", .parse = jit_parse_map},
        .is_live = !search->header->modified,
        .has_same_clock = uses_monotonic_clock(search->header),
    };

    return g_memdup2(&jit, sizeof(jit));
}

static void source_clear(struct source *source)
{
    g_clear_pointer(&source->file, file_free);
    g_clear_pointer(&source->table, jit_table_free);
}

void jit_free(struct jit *jit)
{
    if (!jit)
        return;
    source_clear(&jit->dump);
    source_clear(&jit->map);
    g_free(jit);
}

static bool has_files(const struct jit *jit)
{
    return jit->dump.file || jit->map.file;
}

/* Frees path. */
static void try_path(struct jit *jit, struct source *source, const char *recorded, char *path)
{
    if (!source->file && (source->file = search_open(jit->search, source->role, path))) {
        search_accept(jit->search, source->file, g_strdup(recorded));
        source->table = jit_table_new();
        source->offset = file_parse(source->file, 0, source->parse, source->table);
        file_rest(source->file);
    }
    g_free(path);
}

/* What a live process calls itself, which differs in a container; 0 if it has gone. */
static int32_t own_pid(int32_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%" PRId32 "/status", pid);
    g_autofree char *status = NULL;

    if (!g_file_get_contents(path, &status, NULL, NULL))
        return 0;

    const char *line = strstr(status, "\nNSpid:\t"), *end = line ? strchr(line + 1, '\n') : NULL;

    return end ? atoi(memrchr(line, '\t', end - line)) : pid;
}

/* As in perf, --symfs does not hide the map in /tmp. */
static void find_files(struct jit *jit)
{
    g_autofree char *map = jit_map_path(jit->pid);
    int32_t inner = search_is_at_home(jit->search) ? own_pid(jit->pid) : 0;
    g_autofree char *root = g_strdup_printf("/proc/%" PRId32 "/root", jit->pid);
    g_autofree char *inner_map = jit_map_path(inner);

    if (!has_files(jit))
        g_array_set_size(jit->search->attempts, 0);
    if (jit->dump_path)
        try_path(jit, &jit->dump, jit->dump_path, search_rooted(jit->search, jit->dump_path));
    if (jit->dump_path && inner)
        try_path(jit, &jit->dump, jit->dump_path, g_strconcat(root, jit->dump_path, NULL));
    if (jit->search->options->symfs)
        try_path(jit, &jit->map, map, search_rooted(jit->search, map));
    try_path(jit, &jit->map, map, g_strdup(map));
    if (inner)
        try_path(jit, &jit->map, map, g_strconcat(root, inner_map, NULL));
}

/* A map that is shorter than before, or another file, is of a process that started afresh. */
static void read_more(struct source *source)
{
    struct stat now;

    if (!source->file || stat(source->file->path, &now) != 0 ||
        (now.st_size == source->file->status.st_size && now.st_ino == source->file->status.st_ino))
        return;

    struct file *file = file_open(source->file->path);

    if (!file)
        return;
    if (file->status.st_ino != source->file->status.st_ino ||
        (uint64_t)file->status.st_size < source->offset) {
        source->offset = 0;
        jit_table_rewind(source->table);
    }
    source->offset = file_parse(file, source->offset, source->parse, source->table);
    file_rest(file);
    file_free(source->file);
    source->file = file;
}

static void refresh(struct jit *jit)
{
    read_more(&jit->dump);
    read_more(&jit->map);
}

static struct jit_code *find(const struct jit *jit, uint64_t address, uint64_t time)
{
    struct jit_code *code = jit->dump.table ? jit_table_find(jit->dump.table, address,
                                                             jit->has_same_clock ? time : NO_TIME)
                                            : NULL;

    return code || !jit->map.table ? code : jit_table_find(jit->map.table, address, NO_TIME);
}

/* A script may hold a frame for good, so what has been asked for stays when its table goes. */
static const struct jit_code *lasting_copy(const struct jit_code *code)
{
    struct jit_code copy;

    memset(&copy, 0, sizeof(copy)); /* its padding is compared too */
    copy.symbol.name = shared_copy(code->symbol.name, strlen(code->symbol.name) + 1);
    copy.symbol.start = code->symbol.start;
    copy.symbol.end = code->symbol.end;
    copy.symbol.binding = code->symbol.binding;
    copy.frames =
        (struct bytes){shared_copy(code->frames.data, code->frames.size), code->frames.size};
    return shared_copy(&copy, sizeof(copy));
}

static void catch_up(struct jit *jit, const char *dump_path)
{
    int64_t now = jit->is_live ? g_get_monotonic_time() : 1;
    bool is_due = !jit->refreshed || now - jit->refreshed > REFRESH_US;
    bool has_new_dump = dump_path != jit->dump_path;

    if (has_new_dump) {
        jit->dump_path = dump_path;
        source_clear(&jit->dump);
    }
    if (has_new_dump || (is_due && !has_files(jit)))
        find_files(jit);
    if (is_due && jit->is_live)
        refresh(jit);
    if (is_due)
        jit->refreshed = now;
}

const struct symbol *jit_symbol(struct jit *jit, const char *dump_path, uint64_t address,
                                uint64_t time)
{
    catch_up(jit, dump_path);

    struct jit_code *code = find(jit, address, time);

    if (!code && jit->is_live) {
        refresh(jit);
        code = find(jit, address, time);
    }
    if (code && !code->lasting)
        code->lasting = lasting_copy(code);
    return code ? &code->lasting->symbol : NULL;
}
