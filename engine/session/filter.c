#include "session/filter.h"

#include "data/source.h"
#include "session/time_ranges.h"

struct number_range {
    int64_t first, last;
};

/* NULL members select everything. */
struct filter {
    GArray *cpus, *pids, *tids; /* of struct number_range */
    GArray *times;
    GHashTable *comms, *dsos, *symbols;
    struct table addresses; /* those of the symbols that are hexadecimal numbers */
    const struct event_type *switch_on, *switch_off;
    bool is_off, shows_switches, passes_all_threads;
};

/* A list is separated by commas, and an item file://PATH stands for that file's lines. */
static bool parse_names(const char *text, GHashTable **names, GError **error)
{
    if (!text)
        return true;

    g_auto(GStrv) items = g_strsplit(text, ",", -1);

    *names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (char **item = items; *item; item++) {
        g_autofree char *content = NULL;

        if (g_str_has_prefix(*item, "file://") &&
            !g_file_get_contents(*item + strlen("file://"), &content, NULL, error))
            return false;

        g_auto(GStrv) lines = g_strsplit_set(content ? content : *item, content ? "\r\n" : "", -1);

        for (char **line = lines; *line; line++)
            g_hash_table_add(*names, g_strdup(*line));
    }
    return true;
}

static bool parse_symbols(const char *text, struct filter *filter, GError **error)
{
    if (!parse_names(text, &filter->symbols, error))
        return false;

    g_autoptr(GList) names = text ? g_hash_table_get_keys(filter->symbols) : NULL;

    for (const GList *name = names; name; name = name->next) {
        char *rest;
        uint64_t address = g_ascii_strtoull(name->data, &rest, 16);

        if (rest != name->data && !*rest)
            table_put(&filter->addresses, address, name->data);
    }
    return true;
}

static bool parse_numbers(const char *flag, const char *text, GArray **numbers, GError **error)
{
    if (!text)
        return true;

    g_auto(GStrv) items = g_strsplit(text, ",", -1);

    *numbers = g_array_new(false, false, sizeof(struct number_range));
    for (char **item = items; *item; item++) {
        struct number_range range;
        char *rest;

        range.first = g_ascii_strtoll(*item, &rest, 10);
        range.last = *rest == '-' ? g_ascii_strtoll(rest + 1, &rest, 10) : range.first;
        if (rest == *item || *rest || range.first > range.last)
            return fail(error, "%s %s: expected numbers such as 0,2-3", flag, text);
        g_array_append_val(*numbers, range);
    }
    return true;
}

static bool widen_to_sample(const struct record *record, void *data)
{
    struct time_range *whole = data;

    if (record->kind == RECORD_SAMPLE && record->time != NO_TIME) {
        whole->first = MIN(whole->first, record->time);
        whole->last = MAX(whole->last, record->time);
    }
    return true;
}

static bool parse_times(const char *text, const struct header *header, const char *path,
                        GArray **times, GError **error)
{
    struct time_range whole = {header->first_sample_time, header->last_sample_time};

    if (!text || !*text)
        return true;
    if (time_ranges_are_shares(text) && !whole.last) {
        if (!header->is_on_disk)
            return fail(error, "--time %s: shares need a file, since a pipe's length is not known",
                        text);
        whole.first = UINT64_MAX;
        if (!source_scan(path, widen_to_sample, &whole, error))
            return false;
    }
    whole.first = MIN(whole.first, whole.last);
    *times = time_ranges_parse(text, whole, error);
    return *times;
}

static bool find_event(const char *flag, const char *name, const struct header *header,
                       const struct event_type **found, GError **error)
{
    for (size_t i = 0; name && !*found && i < header->types->len; i++) {
        const struct event_type *type = header->types->pdata[i];

        if (strcmp(type->name, name) == 0)
            *found = type;
    }
    return !name || *found || fail(error, "%s %s: the recording has no such event", flag, name);
}

static bool records_cpus(const struct header *header)
{
    for (size_t i = 0; i < header->types->len; i++)
        if (event_type_has(header->types->pdata[i], PERF_SAMPLE_CPU))
            return true;
    return false;
}

bool filter_new(struct filter **result, const struct filter_options *options,
                const struct header *header, const char *path, GError **error)
{
    if (!(options->cpus || options->comms || options->pids || options->tids || options->dsos ||
          options->symbols || options->time || options->switch_on || options->switch_off))
        return true;
    if (options->cpus && !records_cpus(header))
        return fail(error, "--cpu: the recording does not say which CPU its samples are from "
                           "(record with --sample-cpu)");

    struct filter *filter = *result = g_new0(struct filter, 1);

    filter->is_off = options->switch_on;
    filter->shows_switches = options->show_on_off_events;
    return parse_numbers("--cpu", options->cpus, &filter->cpus, error) &&
           parse_numbers("--pid", options->pids, &filter->pids, error) &&
           parse_numbers("--tid", options->tids, &filter->tids, error) &&
           parse_names(options->comms, &filter->comms, error) &&
           parse_names(options->dsos, &filter->dsos, error) &&
           parse_symbols(options->symbols, filter, error) &&
           parse_times(options->time, header, path, &filter->times, error) &&
           find_event("--switch-on", options->switch_on, header, &filter->switch_on, error) &&
           find_event("--switch-off", options->switch_off, header, &filter->switch_off, error);
}

void filter_free(struct filter *filter)
{
    if (!filter)
        return;
    g_clear_pointer(&filter->cpus, g_array_unref);
    g_clear_pointer(&filter->pids, g_array_unref);
    g_clear_pointer(&filter->tids, g_array_unref);
    g_clear_pointer(&filter->times, g_array_unref);
    g_clear_pointer(&filter->comms, g_hash_table_unref);
    g_clear_pointer(&filter->dsos, g_hash_table_unref);
    g_clear_pointer(&filter->symbols, g_hash_table_unref);
    table_clear(&filter->addresses, NULL);
    g_free(filter);
}

const GArray *filter_time_ranges(const struct filter *filter)
{
    return filter->times;
}

static bool has_number(const GArray *numbers, int64_t number)
{
    for (size_t i = 0; numbers && i < numbers->len; i++) {
        struct number_range range = g_array_index(numbers, struct number_range, i);

        if (number >= range.first && number <= range.last)
            return true;
    }
    return !numbers;
}

static bool has_time(const GArray *times, uint64_t time)
{
    for (size_t i = 0; times && i < times->len; i++) {
        struct time_range range = g_array_index(times, struct time_range, i);

        if (time >= range.first && time <= range.last)
            return true;
    }
    return !times || time == NO_TIME;
}

static bool has_name(GHashTable *names, const char *name)
{
    return !names || (name && g_hash_table_contains(names, name));
}

bool filter_selects_thread(const struct filter *filter, int32_t pid, int32_t tid, const char *comm)
{
    return has_number(filter->pids, pid) && has_number(filter->tids, tid) &&
           has_name(filter->comms, comm);
}

bool filter_pass_all_threads(struct filter *filter)
{
    filter->passes_all_threads = filter->pids || filter->tids || filter->comms;
    return filter->passes_all_threads;
}

static bool selects_thread(const struct filter *filter, const struct task *task)
{
    return filter->passes_all_threads ||
           filter_selects_thread(filter, task->pid, task->tid, task->comm);
}

/* By its name, by the address where it starts, or by that of the instruction. */
static bool selects_function(const struct filter *filter, const struct frame *frame, uint64_t ip)
{
    return has_name(filter->symbols, frame->name) || table_get(&filter->addresses, ip) ||
           (frame->symbol &&
            table_get(&filter->addresses, ip - (frame->address - frame->symbol->start)));
}

static bool selects_code(const struct filter *filter, const struct event *event,
                         struct frames *frames)
{
    if (!filter->dsos && !filter->symbols)
        return true;

    const struct record *record = &event->record;
    const struct frame *frame =
        frames_at(frames, event->task, record_cpumode(record), sample_ip(record), record->time);
    const char *slash = frame->dso ? strrchr(frame->dso, '/') : NULL;

    return (has_name(filter->dsos, frame->dso) || (slash && has_name(filter->dsos, slash + 1))) &&
           selects_function(filter, frame, sample_ip(record));
}

/* Follows --switch-on and --switch-off, whose own samples are shown only on request. */
static bool is_switched_on(struct filter *filter, const struct event_type *type)
{
    if (type == (filter->is_off ? filter->switch_on : filter->switch_off)) {
        filter->is_off = !filter->is_off;
        return filter->shows_switches;
    }
    return !filter->is_off;
}

bool filter_passes(struct filter *filter, const struct event *event, struct frames *frames)
{
    const struct record *record = &event->record;

    if (!has_time(filter->times, record->time) ||
        (record_cpu(record) >= 0 && !has_number(filter->cpus, record_cpu(record))))
        return false;
    if (record->kind == RECORD_SWITCH || record->kind == RECORD_SWITCH_CPU_WIDE)
        return selects_thread(filter, event->task) && !filter->is_off;
    return record->kind != RECORD_SAMPLE ||
           (selects_thread(filter, event->task) && selects_code(filter, event, frames) &&
            is_switched_on(filter, record->type));
}
