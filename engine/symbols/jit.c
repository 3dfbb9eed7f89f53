#include "symbols/jit.h"

#include <time.h>

#include "symbols/jit_table.h"
#include "symbols/shared.h"

/* How stale a live table may be when it has an answer, or when its file has not been found. */
enum {
    REFRESH_US = 50000
};

struct source {
    file_parser parse;
    struct file *file; /* once found, as is the table */
    struct jit_table *table;
    uint64_t offset;
    bool has_last_line; /* what follows the last newline has been taken for a line */
};

struct jit {
    struct search *search;
    const struct jit_process *process;
    struct live_process live;
    struct source dump, map;
    const char *dump_path; /* that was looked for */
    bool is_live, has_same_clock;
    int64_t refreshed; /* 0: never */
};

/* JIT compilers stamp their code with CLOCK_MONOTONIC, which `perf record -k mono` selects. */
static bool uses_monotonic_clock(const struct header *header)
{
    const struct event_type *type = header->types->len ? header->types->pdata[0] : NULL;

    return type && type->attr.use_clockid && type->attr.clockid == CLOCK_MONOTONIC;
}

struct jit *jit_new(struct search *search, const struct jit_process *process)
{
    struct jit jit = {
        .search = search,
        .process = process,
        .dump = {.parse = jit_parse_dump},
        .map = {.parse = jit_parse_map},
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

/* file may be NULL. */
static void source_load(struct source *source, struct file *file)
{
    if (!file)
        return;
    source->file = file;
    source->table = jit_table_new();
    source->offset = file_parse(file, 0, source->parse, source->table);
    if (file->is_transient && source->parse == jit_parse_map)
        file_parse_last_line(file, source->offset, source->parse, source->table);
    file->is_transient = false; /* there is no more to read in a copy, so it need not stay open */
    file_rest(file);
}

static void find_files(struct jit *jit)
{
    jit_find_process(jit->search, jit->process->pid, &jit->live);
    if (!has_files(jit))
        g_array_set_size(jit->search->attempts, 0);
    if (!jit->dump.file)
        source_load(&jit->dump, jit_find_dump(jit->search, jit->process, &jit->live));
    if (!jit->map.file)
        source_load(&jit->map, jit_find_map(jit->search, jit->process, &jit->live));
}

/* While its process runs, a last line without a newline may be only the start of one. */
static void take_last_line(struct jit *jit)
{
    struct source *map = &jit->map;

    if (!map->file || map->has_last_line || (jit->is_live && jit->live.is_known))
        return;
    map->has_last_line = true;
    file_parse_last_line(map->file, map->offset, map->parse, map->table);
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
    source->has_last_line = false;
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
    struct jit_code *code = NULL;
    bool is_reused = false;

    if (jit->dump.table)
        code = jit_table_find(jit->dump.table, address, jit->has_same_clock ? time : NO_TIME,
                              &is_reused);
    if (jit->map.table && !code && !is_reused)
        code = jit_table_find(jit->map.table, address, NO_TIME, &is_reused);
    if (is_reused)
        search_complain(jit->search,
                        "some JIT code has no name, because several functions have had its "
                        "address: a jitdump tells them apart, if it is recorded by perfscript or "
                        "by perf with -k mono");
    return code;
}

static struct bytes lasting_lines(struct bytes lines)
{
    g_autofree struct jit_line *copy = g_memdup2(lines.data, lines.size);

    for (size_t i = 0; i < lines.size / sizeof(*copy); i++)
        copy[i].file = shared_copy(copy[i].file, strlen(copy[i].file) + 1);
    return (struct bytes){shared_copy(copy, lines.size), lines.size};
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
    copy.lines = lasting_lines(code->lines);
    return shared_copy(&copy, sizeof(copy));
}

static void catch_up(struct jit *jit)
{
    const char *dump_path = jit->process->dump_path;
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
    if (!jit->is_live)
        take_last_line(jit);
    if (is_due)
        jit->refreshed = now;
}

const struct symbol *jit_symbol(struct jit *jit, uint64_t address, uint64_t time)
{
    catch_up(jit);

    struct jit_code *code = find(jit, address, time);

    if (!code && jit->is_live) {
        refresh(jit);
        take_last_line(jit);
        code = find(jit, address, time);
    }
    if (code && !code->lasting)
        code->lasting = lasting_copy(code);
    return code ? &code->lasting->symbol : NULL;
}
