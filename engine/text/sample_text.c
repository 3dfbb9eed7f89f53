#include "arch/architecture.h"
#include "text/parts.h"
#include "text/print_format.h"

/* The columns that need more of a sample than its first words. */
#define BEFORE_CODE \
    (COLUMN(DATA_SRC) | COLUMN(WEIGHT) | COLUMN(INS_LAT) | COLUMN(RETIRE_LAT) | COLUMN(CGROUP))
#define BRANCHES (COLUMN(BRSTACK) | COLUMN(BRSTACKSYM) | COLUMN(BRSTACKOFF))
#define AFTER_CODE                                                                           \
    (COLUMN(IREGS) | COLUMN(UREGS) | BRANCHES | COLUMN(PHYS_ADDR) | COLUMN(DATA_PAGE_SIZE) | \
     COLUMN(CODE_PAGE_SIZE))

static const struct layout *layout_of(struct printer *printer, const struct event_type *type)
{
    struct layout *layout = table_get(&printer->layouts, type->index);

    if (layout)
        return layout;
    layout = g_new(struct layout, 1);
    layout->label = g_string_new(NULL);
    put_padded(layout->label, type->name, strlen(type->name), printer->name_width, ' ');
    put(layout->label, ": ");
    layout->format = type->tracepoint ? print_format_new(type->tracepoint) : NULL;
    table_put(&printer->layouts, type->index, layout);
    return layout;
}

const struct print_format *printer_format(struct printer *printer, const struct event_type *type)
{
    return layout_of(printer, type)->format;
}

static const char *find_function(const void *context, uint64_t address, uint64_t *offset)
{
    const struct line *line = context;
    const struct frame *frame = frames_at(session_frames(line->printer->session), line->event->task,
                                          PERF_RECORD_MISC_KERNEL, address, NO_TIME);

    if (!frame->symbol)
        return NULL;
    *offset = frame->address - frame->symbol->start;
    return frame->symbol->name;
}

static void put_address(const struct line *line)
{
    const struct record *record = &line->event->record;

    put_hex(line->out, sample_addr(record), 16);
    if (event_type_is_software(record->type, PERF_COUNT_SW_PAGE_FAULTS) ||
        event_type_is_software(record->type, PERF_COUNT_SW_PAGE_FAULTS_MIN) ||
        event_type_is_software(record->type, PERF_COUNT_SW_PAGE_FAULTS_MAJ)) {
        struct link link = link_anywhere(line, sample_addr(record));

        put_symbol_and_dso(line, &link);
    }
}

/* The column is as wide as its widest value so far. */
static void put_data_source_column(const struct line *line, uint64_t data_src)
{
    int *width = &line->printer->data_source_width;
    size_t start = line->out->len;

    put_hex(line->out, data_src, 16);
    put_char(line->out, ' ');
    put_data_source(line->out, data_src);
    *width = MAX(*width, (int)(line->out->len - start));
    put_repeated(line->out, ' ', *width - (line->out->len - start));
}

static void put_before_code(const struct line *line)
{
    struct sample sample;

    sample_parse(&line->event->record, &sample);
    if (SHOWS(line, DATA_SRC))
        put_data_source_column(line, sample.data_src);
    if (SHOWS(line, WEIGHT))
        put_unsigned(line->out, sample.weight, 16);
    if (SHOWS(line, INS_LAT))
        put_unsigned(line->out, sample.instruction_latency, 16);
    if (SHOWS(line, RETIRE_LAT))
        put_unsigned(line->out, sample.weight3, 16);
    if (SHOWS(line, CGROUP)) {
        put_char(line->out, ' ');
        put(line->out, session_cgroup(line->printer->session, sample.cgroup) ?: "unknown");
    }
}

void put_registers(GString *out, const struct registers *registers, unsigned machine)
{
    uint64_t value;

    for (unsigned number = 0; number < 64; number++) {
        if (registers_get(registers, number, &value)) {
            const char *name = register_label(machine, number) ?: "unknown";

            put_padded(out, name, strlen(name), 5, ' ');
            put_char(out, ':');
            put_0x(out, value);
            put_char(out, ' ');
        }
    }
}

static void put_register_column(const struct line *line, const struct registers *registers)
{
    if (!registers->values.count)
        return;
    put(line->out, " ABI:");
    put_unsigned(line->out, registers->abi, 0);
    put_char(line->out, ' ');
    put_registers(line->out, registers, line->printer->machine);
}

static void put_page_size(GString *out, uint64_t size)
{
    const char *unit = "BKMG";

    for (; size >= 2048 && unit[1]; unit++)
        size /= 1024;
    if (size)
        g_string_append_printf(out, " %" G_GUINT64_FORMAT "%c", size, *unit);
    else
        put(out, " N/A");
}

static void put_after_code(const struct line *line)
{
    struct sample sample;

    sample_parse(&line->event->record, &sample);
    if (SHOWS(line, IREGS))
        put_register_column(line, &sample.interrupt_registers);
    if (SHOWS(line, UREGS))
        put_register_column(line, &sample.user_registers);
    if (line->columns & BRANCHES)
        put_branches(line, &sample);
    if (SHOWS(line, PHYS_ADDR))
        put_hex(line->out, sample.phys_addr, 16);
    if (SHOWS(line, DATA_PAGE_SIZE))
        put_page_size(line->out, sample.data_page_size);
    if (SHOWS(line, CODE_PAGE_SIZE))
        put_page_size(line->out, sample.code_page_size);
}

/* Whether it is printable text with nothing but zeros, and at least one, after it. */
static bool is_padded_text(struct bytes bytes)
{
    size_t i = 0, length;

    while (i < bytes.size && g_ascii_isprint(bytes.data[i]))
        i++;
    for (length = i; i < bytes.size && !bytes.data[i];)
        i++;
    return i == bytes.size && length < bytes.size;
}

static void put_bpf_output(GString *out, struct bytes raw)
{
    put_char(out, '\n');
    for (size_t at = 0; at < raw.size; at += 8) {
        size_t count = MIN(8, raw.size - at);

        g_string_append_printf(out, "%17s %04zx: ", at ? "" : "BPF output:", at);
        put_hex_bytes(out, raw.data + at, count, " ");
        put_repeated(out, ' ', 3 * (8 - count) + 2);
        for (size_t i = at; i < at + count; i++)
            put_char(out, g_ascii_isprint(raw.data[i]) ? raw.data[i] : '.');
        put_repeated(out, ' ', 8 - count);
        put_char(out, '\n');
    }
    if (is_padded_text(raw))
        g_string_append_printf(out, "%17s \"%s\"\n", "BPF string:", raw.data);
}

void put_sample(const struct line *line)
{
    const struct record *record = &line->event->record;
    const struct layout *layout = layout_of(line->printer, record->type);
    struct origin origin = origin_of(line->event);
    GString *out = line->out;

    put_origin(line, &origin);
    if (SHOWS(line, PERIOD)) {
        put_unsigned(out, line->event->period, 10);
        put_char(out, ' ');
    }
    if (SHOWS(line, EVENT))
        put_bytes(out, layout->label->str, layout->label->len);
    if (SHOWS(line, FLAGS))
        put_repeated(out, ' ', 24); /* only decoded hardware traces have any */
    if (SHOWS(line, TRACE) && layout->format && event_type_has(record->type, PERF_SAMPLE_RAW))
        print_format_put(layout->format, sample_raw(record),
                         &(struct function_finder){find_function, line}, out);
    if (SHOWS(line, ADDR))
        put_address(line);
    if (line->columns & BEFORE_CODE)
        put_before_code(line);
    if (SHOWS(line, IP))
        put_code(line);
    if (line->columns & AFTER_CODE)
        put_after_code(line);
    if (SHOWS(line, BPF_OUTPUT) && event_type_is_software(record->type, PERF_COUNT_SW_BPF_OUTPUT))
        put_bpf_output(out, sample_raw(record));
    put_char(out, '\n');
    if (SHOWS(line, SRCCODE))
        put_source_code(line);
    if (SHOWS(line, METRIC) && event_type_has(record->type, PERF_SAMPLE_READ))
        put_metrics(line, &origin);
}
