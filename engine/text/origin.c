#include <time.h>

#include "base/clock.h"
#include "text/parts.h"

struct origin origin_of(const struct event *event)
{
    const struct record *record = &event->record;
    struct origin origin = {event->task->comm, .cpu = record_cpu(record),
                            .time = record->time == NO_TIME ? 0 : record->time};

    record_thread(record, &origin.pid, &origin.tid);
    return origin;
}

static void put_comm(const struct line *line, const char *comm)
{
    if (line->printer->options.latency)
        put_padded(line->out, comm, strnlen(comm, 8), 8, ' ');
    else
        put_padded(line->out, comm, strlen(comm), shows_callchain(line) ? 0 : 16, ' ');
    put_char(line->out, ' ');
}

static void put_thread(const struct line *line, const struct origin *origin)
{
    put_signed(line->out, SHOWS(line, PID) ? origin->pid : origin->tid, 5);
    if (SHOWS(line, PID) && SHOWS(line, TID)) {
        put_char(line->out, '/');
        put_signed(line->out, origin->tid, -5);
    }
    put_char(line->out, ' ');
}

static void put_cpu(const struct line *line, int32_t cpu)
{
    if (line->printer->options.latency) {
        put_signed(line->out, cpu, 3);
        put_char(line->out, ' ');
    } else if (cpu < 0) {
        put(line->out, "[-01] ");
    } else {
        put_char(line->out, '[');
        put_digits(line->out, cpu, 10, 3, '0');
        put(line->out, "] ");
    }
}

static void put_misc(GString *out, const struct record *record)
{
    static const char *const modes[PERF_RECORD_MISC_CPUMODE_MASK + 1] = {"",  "K", "U", "H",
                                                                         "G", "g", "",  ""};
    unsigned kind = record->kind;
    size_t start = out->len;

    put(out, modes[record_cpumode(record)]);
    if ((kind == RECORD_MMAP || kind == RECORD_MMAP2) && record->misc & PERF_RECORD_MISC_MMAP_DATA)
        put_char(out, 'M');
    if (kind == RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC)
        put_char(out, 'E');
    if ((kind == RECORD_SWITCH || kind == RECORD_SWITCH_CPU_WIDE) &&
        record->misc & PERF_RECORD_MISC_SWITCH_OUT)
        put(out, record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? "Sp" : "S");
    put_repeated(out, ' ', 6 - (out->len - start));
}

static void put_fraction(const struct line *line, uint64_t time)
{
    put_char(line->out, '.');
    if (line->printer->options.nanoseconds)
        put_digits(line->out, time % NS_PER_SECOND, 10, 9, '0');
    else
        put_digits(line->out, time % NS_PER_SECOND / 1000, 10, 6, '0');
}

static void put_time_of_day(const struct line *line, uint64_t time)
{
    const struct header *header = line->printer->header;
    uint64_t wall = header->clock.wall_ns + time - header->clock.clock_ns;
    time_t seconds = wall / NS_PER_SECOND;
    struct tm local = {0};
    char date[64];

    localtime_r(&seconds, &local);
    put_bytes(line->out, date, strftime(date, sizeof(date), "%F %T", &local));
    put_fraction(line, wall);
    put_char(line->out, ' ');
}

static void put_time(const struct line *line, uint64_t time)
{
    struct printer *printer = line->printer;

    if (printer->options.relative_time || printer->options.delta_time) {
        uint64_t base = printer->base_time ?: time;

        printer->base_time = printer->options.relative_time ? base : time;
        time = time > base ? time - base : 0;
    }
    put_unsigned(line->out, time / NS_PER_SECOND, 5);
    put_fraction(line, time);
    put(line->out, ": ");
}

void put_origin(const struct line *line, const struct origin *origin)
{
    if (SHOWS(line, COMM))
        put_comm(line, origin->comm);
    if (SHOWS(line, PID) || SHOWS(line, TID))
        put_thread(line, origin);
    if (SHOWS(line, CPU))
        put_cpu(line, origin->cpu);
    if (SHOWS(line, MISC))
        put_misc(line->out, &line->event->record);
    if (SHOWS(line, TOD))
        put_time_of_day(line, origin->time);
    if (SHOWS(line, TIME))
        put_time(line, origin->time);
}
