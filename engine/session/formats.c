#include "session/formats.h"

#include <glob.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <time.h>

#include "data/sideband.h"
#include "data/source.h"

#define BORROW_ADVICE                                                                          \
    "; --formats OTHER.data takes them from a whole recording of the same events on the same " \
    "kernel"

static size_t count_missing(const struct header *header)
{
    size_t missing = 0;

    for (size_t i = 0; i < header->types->len; i++) {
        const struct event_type *type = header->types->pdata[i];

        missing += type->attr.type == PERF_TYPE_TRACEPOINT && !type->tracepoint;
    }
    return missing;
}

static bool borrow_formats(struct header *header, const char *other, GError **error)
{
    struct header *lender;
    struct source *source = source_open(other, ORDER_BY_TIME, &lender, error);

    if (!source) {
        g_prefix_error(error, "--formats %s: ", other);
        return false;
    }
    source_close(source);
    if (lender->tracing)
        header_set_tracing(header, g_steal_pointer(&lender->tracing));
    header_free(lender);
    return true;
}

static bool kernel_has_symbol(const char *name, uint64_t address)
{
    g_autofree char *wanted =
        g_strdup_printf("%0*" G_GINT64_MODIFIER "x T %s\n", (int)sizeof(long) * 2, address, name);
    FILE *kallsyms = fopen("/proc/kallsyms", "re");
    bool found = false;

    for (char line[1024]; kallsyms && !found && fgets(line, sizeof(line), kallsyms);)
        found = strcmp(line, wanted) == 0;
    if (kallsyms)
        fclose(kallsyms);
    return found;
}

static bool compare_kernel(const struct record *record, void *same)
{
    static const char image[] = "[kernel.kallsyms]";
    struct sideband sideband;

    if ((record->kind != RECORD_MMAP && record->kind != RECORD_MMAP2) ||
        !sideband_parse(record, &sideband) || !g_str_has_prefix(sideband.mmap.path, image))
        return record->kind != RECORD_SAMPLE;
    *(bool *)same = sideband.mmap.offset &&
                    kernel_has_symbol(sideband.mmap.path + strlen(image), sideband.mmap.offset);
    return false;
}

static bool compare_file(const struct record *record, void *same)
{
    struct sideband sideband;
    struct stat status;

    if (record->kind != RECORD_MMAP2 || !sideband_parse(record, &sideband) ||
        !sideband.mmap.inode || stat(sideband.mmap.path, &status) != 0)
        return true;
    *(bool *)same = status.st_ino == sideband.mmap.inode;
    return false;
}

/* Written since boot, by a kernel at this boot's random address, running this machine's files. */
static bool is_from_this_boot(const struct header *header, const char *path)
{
    struct sysinfo system;
    bool same_kernel = false, same_file = false;

    return sysinfo(&system) == 0 && header->modified >= time(NULL) - system.uptime &&
           strcmp(path, "-") != 0 && source_scan(path, compare_kernel, &same_kernel, NULL) &&
           same_kernel && source_scan(path, compare_file, &same_file, NULL) && same_file;
}

static bool is_wanted(const struct header *header, const char *format)
{
    const char *id = strstr(format, "\nID: ");

    /* A probe's id goes to the next probe once it is removed. */
    if (!id || strstr(format, " __probe_"))
        return false;
    for (size_t i = 0; i < header->types->len; i++) {
        const struct event_type *type = header->types->pdata[i];

        if (type->attr.type == PERF_TYPE_TRACEPOINT &&
            type->attr.config == g_ascii_strtoull(id + 5, NULL, 10))
            return true;
    }
    return false;
}

static void read_tracefs(struct header *header)
{
    struct tracing *tracing = tracing_new();
    glob_t found = {0};

    glob("/sys/kernel/tracing/events/*/*/format", GLOB_NOSORT, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        g_auto(GStrv) parts = g_strsplit(found.gl_pathv[i], "/", -1);
        g_autofree char *format = NULL;
        size_t size;

        if (g_file_get_contents(found.gl_pathv[i], &format, &size, NULL) &&
            is_wanted(header, format))
            tracing_add(tracing, parts[g_strv_length(parts) - 3],
                        (struct bytes){(const uint8_t *)format, size});
    }
    globfree(&found);
    header_set_tracing(header, tracing);
}

bool formats_supply(struct header *header, const char *path, const char *other, GError **error)
{
    const char *why = "their formats are missing or damaged";

    if (!header->tracing && count_missing(header)) {
        why = other            ? "the recording given with --formats lacks their formats too"
              : header->is_cut ? "their formats were in the missing end of the file" BORROW_ADVICE
                               : "the recorder did not save their formats" BORROW_ADVICE;
        if (other && !borrow_formats(header, other, error))
            return false;
        if (!other && is_from_this_boot(header, path))
            read_tracefs(header);
    }
    if (count_missing(header))
        warnings_add(header->warnings, "%zu of the tracepoints come without fields: %s",
                     count_missing(header), why);
    return true;
}
