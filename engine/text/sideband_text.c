/* The lines of --show-task-events, --show-mmap-events and the like. */
#include <inttypes.h>
#include <sys/mman.h>

#include "text/parts.h"

#define putf g_string_append_printf

static void put_mmap(GString *out, const struct record *record, const struct mmap_record *mmap)
{
    putf(out, " %d/%d: [%#" PRIx64 "(%#" PRIx64 ") @ %#" PRIx64, mmap->pid, mmap->tid, mmap->start,
         mmap->size, mmap->offset);
    if (record->kind == RECORD_MMAP) {
        putf(out, "]: %c %s", record->misc & PERF_RECORD_MISC_MMAP_DATA ? 'r' : 'x', mmap->path);
        return;
    }
    if (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        put(out, " <");
        put_hex_bytes(out, mmap->build_id.bytes, mmap->build_id.size, "");
        put_char(out, '>');
    } else {
        putf(out, " %02x:%02x %" PRIu64 " %" PRIu64, mmap->major, mmap->minor, mmap->inode,
             mmap->generation);
    }
    putf(out, "]: %c%c%c%c %s", mmap->prot & PROT_READ ? 'r' : '-',
         mmap->prot & PROT_WRITE ? 'w' : '-', mmap->prot & PROT_EXEC ? 'x' : '-',
         mmap->flags & MAP_SHARED ? 's' : 'p', mmap->path);
}

static void put_switch(GString *out, const struct record *record, const struct sideband *body)
{
    bool leaves = body->context_switch.out;

    putf(out, " %-11s", !leaves ? "IN" : body->context_switch.preempted ? "OUT preempt" : "OUT");
    if (record->kind == RECORD_SWITCH_CPU_WIDE)
        putf(out, "  %s pid/tid: %5d/%-5d", leaves ? "next" : "prev",
             body->context_switch.other_pid, body->context_switch.other_tid);
}

static void put_namespaces(GString *out, const struct sideband *body)
{
    static const char *const names[] = {"net", "uts", "ipc", "pid", "user", "mnt", "cgroup"};
    struct words links = body->namespaces.links;
    unsigned count = links.count / 2;

    putf(out, " %d/%d - nr_namespaces: %u\n\t\t[", body->namespaces.pid, body->namespaces.tid,
         count);
    for (unsigned i = 0; i < count; i++) {
        putf(out, "%s%s%u/%s: %" PRIu64 "/%#" PRIx64, i ? ", " : "",
             i && i % 4 == 0 ? "\n\t\t " : "", i, i < G_N_ELEMENTS(names) ? names[i] : "UNKNOWN",
             words_at(links, 2 * i), words_at(links, 2 * i + 1));
    }
    put_char(out, ']');
}

static void put_poked_bytes(GString *out, const char *age, struct bytes bytes)
{
    for (size_t at = 0; at < bytes.size; at += 16) {
        putf(out, "\n%15s bytes: ", age);
        put_hex_bytes(out, bytes.data + at, MIN(16, bytes.size - at), " ");
    }
}

static void put_text_poke(const struct line *line, const struct sideband *body)
{
    struct link link = link_at(line, PERF_RECORD_MISC_KERNEL, body->text_poke.address);

    putf(line->out, " %" PRIx64 " ", link.ip);
    if (link.frame->symbol)
        put_symbol(line->out, &link, true);
    putf(line->out, " old len %zu new len %zu", body->text_poke.old_bytes.size,
         body->text_poke.new_bytes.size);
    put_poked_bytes(line->out, "Old", body->text_poke.old_bytes);
    put_poked_bytes(line->out, "New", body->text_poke.new_bytes);
}

static void put_body(const struct line *line, const struct sideband *body)
{
    const struct record *record = &line->event->record;
    GString *out = line->out;

    switch (record->kind) {
    case RECORD_MMAP:
    case RECORD_MMAP2:
        put_mmap(out, record, &body->mmap);
        break;
    case RECORD_COMM:
        putf(out, "%s: %s:%d/%d", body->comm.exec ? " exec" : "", body->comm.comm, body->comm.pid,
             body->comm.tid);
        break;
    case RECORD_FORK:
    case RECORD_EXIT:
        putf(out, "(%d:%d):(%d:%d)", body->task.pid, body->task.tid, body->task.ppid,
             body->task.ptid);
        break;
    case RECORD_SWITCH:
    case RECORD_SWITCH_CPU_WIDE:
        put_switch(out, record, body);
        break;
    case RECORD_LOST:
    case RECORD_LOST_SAMPLES:
        putf(out, " lost %" PRIu64, body->lost.count);
        break;
    case RECORD_NAMESPACES:
        put_namespaces(out, body);
        break;
    case RECORD_CGROUP:
        putf(out, " cgroup: %" PRIu64 " %s", body->cgroup.id, body->cgroup.path);
        break;
    case RECORD_KSYMBOL:
        putf(out, " addr %" PRIx64 " len %u type %u flags 0x%x name %s", body->ksymbol.address,
             body->ksymbol.size, body->ksymbol.type, body->ksymbol.flags, body->ksymbol.name);
        break;
    case RECORD_BPF_EVENT:
        putf(out, " type %u, flags %u, id %u", body->bpf.type, body->bpf.flags, body->bpf.id);
        break;
    case RECORD_TEXT_POKE:
        put_text_poke(line, body);
        break;
    }
}

static const char *record_name(unsigned kind)
{
    static const char *const names[RECORD_KIND_END] = {
#define RECORD(name, number) [number] = #name,
#include "../lua/perf/format/records.def"
#undef RECORD
    };

    return kind < RECORD_KIND_END && names[kind] ? names[kind] : "UNKNOWN";
}

/* Without sample_id_all, all that is known of a record is in its body. */
static struct origin origin_in_body(const struct event *event, const struct sideband *body)
{
    bool has_time = event->record.kind == RECORD_FORK || event->record.kind == RECORD_EXIT;

    return (struct origin){event->task->comm, event->task->pid, event->task->tid,
                           .time = has_time ? body->task.time : 0};
}

void put_sideband(const struct line *line)
{
    const struct record *record = &line->event->record;
    struct sideband body;

    sideband_parse(record, &body);
    if (record->type && record->kind < RECORD_ATTR) {
        struct origin origin = record->type->attr.sample_id_all
                                   ? origin_of(line->event)
                                   : origin_in_body(line->event, &body);

        put_origin(line, &origin);
    }
    put(line->out, "PERF_RECORD_");
    put(line->out, record_name(record->kind));
    put_body(line, &body);
    put_char(line->out, '\n');
}
