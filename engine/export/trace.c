#include "export/trace.h"

#include <errno.h>

#include "export/spool.h"
#include "text/put.h"

enum {
    NS_PER_US = 1000,
    NAMES_BLOCK = 16 << 10,
};

struct detail {
    const char *text;
    const char *cause;
};

struct trace {
    int64_t origin;
    uint64_t flow_count;
    struct trace_style styles[STYLE_LIMIT];
    GArray *details;
    GStringChunk *names;
    struct spool spool;
};

struct trace *trace_new(FILE *file, int64_t origin)
{
    struct trace *trace = g_new0(struct trace, 1);

    trace->origin = origin;
    trace->details = g_array_new(false, true, sizeof(struct detail));
    trace->names = g_string_chunk_new(NAMES_BLOCK);
    spool_open(&trace->spool, file);
    return trace;
}

void trace_free(struct trace *trace)
{
    g_array_unref(trace->details);
    g_string_chunk_free(trace->names);
    spool_close(&trace->spool);
    g_free(trace);
}

struct spool *trace_spool(struct trace *trace)
{
    return &trace->spool;
}

static const char *keep(struct trace *trace, const char *name)
{
    return name ? g_string_chunk_insert_const(trace->names, name) : NULL;
}

void trace_define_style(struct trace *trace, unsigned number, const struct trace_style *style)
{
    trace->styles[number] = (struct trace_style){
        .name = keep(trace, style->name),
        .detail_key = keep(trace, style->detail_key),
        .value_key = keep(trace, style->value_key),
        .flow_name = keep(trace, style->flow_name),
        .is_named_by_detail = style->is_named_by_detail,
    };
}

void trace_define_detail(struct trace *trace, unsigned number, const char *text, const char *cause)
{
    if (number >= trace->details->len)
        g_array_set_size(trace->details, number + 1);
    g_array_index(trace->details, struct detail, number) = (struct detail){
        .text = keep(trace, text),
        .cause = keep(trace, cause),
    };
}

static struct detail detail_of(const struct trace *trace, const struct span *span)
{
    if (span->detail >= trace->details->len)
        return (struct detail){0};
    return g_array_index(trace->details, struct detail, span->detail);
}

static void put_microseconds(GString *text, uint64_t ns)
{
    int size = count_digits(ns / NS_PER_US, 10) + (int)strlen(".000");
    /* The point takes the place of a leading 1, which keeps the fraction's zeros. */
    char *point = digits_before(put_room(text, size) + size, NS_PER_US + ns % NS_PER_US, 10);

    *point = '.';
    digits_before(point, ns / NS_PER_US, 10);
}

/* Leaves the event's object open. */
static inline void begin_event(struct trace *trace, const char *phase, const char *track,
                               int64_t time, const char *name)
{
    GString *text = trace->spool.text;
    uint64_t since_origin = (uint64_t)time - trace->origin;

    put(text, ",\n{\"ph\":\"");
    put(text, phase);
    put(text, "\",");
    put(text, track);
    put(text, ",\"ts\":");
    if (time < trace->origin)
        put_char(text, '-');
    put_microseconds(text, time < trace->origin ? -since_origin : since_origin);
    put(text, ",\"name\":");
    put(text, name);
}

static void put_key(GString *text, const char *key)
{
    put(text, key);
    put_char(text, ':');
}

static void put_slice(struct trace *trace, const char *track, const struct span *span,
                      const struct trace_style *style, const char *detail)
{
    GString *text = trace->spool.text;

    begin_event(trace, "X", track, span->start,
                detail && style->is_named_by_detail ? detail : style->name);
    put(text, ",\"dur\":");
    put_microseconds(text, (uint64_t)span->stop - span->start);
    put(text, ",\"cat\":");
    put(text, style->name);
    put(text, ",\"args\":{");
    if (detail) {
        put_key(text, style->detail_key);
        put(text, detail);
    }
    if (span->value != NO_VALUE) {
        if (detail)
            put_char(text, ',');
        put_key(text, style->value_key);
        put_unsigned(text, span->value, 0);
    }
    put(text, "}}");
}

static void end_flow_event(struct trace *trace)
{
    put(trace->spool.text, ",\"cat\":\"flow\",\"id\":");
    put_unsigned(trace->spool.text, trace->flow_count, 0);
    put_char(trace->spool.text, '}');
}

static void put_flow(struct trace *trace, const char *from, const char *to, int64_t time,
                     const char *name)
{
    trace->flow_count++;
    begin_event(trace, "s", from, time, name);
    end_flow_event(trace);
    begin_event(trace, "f", to, time, name);
    put(trace->spool.text, ",\"bp\":\"e\""); /* it binds to the enclosing slice, not to the next */
    end_flow_event(trace);
}

bool trace_write_slices(struct trace *trace, const char *track, struct span_store *spans)
{
    for (size_t i = 0; i < span_store_count(spans); i++) {
        const struct span *span = span_store_get(spans, i);

        if (!span)
            return false;

        const struct trace_style *style = &trace->styles[span->style];
        struct detail detail = detail_of(trace, span);

        if (!style->name) {
            errno = EINVAL;
            return false;
        }
        put_slice(trace, track, span, style, detail.text);
        if (style->flow_name && detail.cause)
            put_flow(trace, detail.cause, track, span->start, style->flow_name);
        spool_pass_on(&trace->spool);
    }
    return true;
}

bool trace_write_counter(struct trace *trace, const char *track, struct span_store *spans,
                         const char *name, const char *unit)
{
    for (size_t i = 0; i < span_store_count(spans); i++) {
        const struct span *span = span_store_get(spans, i);

        if (!span)
            return false;
        begin_event(trace, "C", track, span->start, name);
        put(trace->spool.text, ",\"args\":{");
        put_key(trace->spool.text, unit);
        put_signed(trace->spool.text, span->value, 0);
        put(trace->spool.text, "}}");
        spool_pass_on(&trace->spool);
    }
    return true;
}

void trace_write_instant(struct trace *trace, const char *track, int64_t time, const char *name,
                         const char *arguments)
{
    begin_event(trace, "i", track ? track : "\"pid\":0,\"tid\":0", time, name);
    put(trace->spool.text, track ? ",\"s\":\"t\",\"args\":" : ",\"s\":\"g\",\"args\":");
    put(trace->spool.text, arguments);
    put_char(trace->spool.text, '}');
    spool_pass_on(&trace->spool);
}
