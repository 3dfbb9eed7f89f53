#include "text/columns.h"

#define START (COLUMN(COMM) | COLUMN(TID) | COLUMN(CPU) | COLUMN(TIME) | COLUMN(EVENT))
#define CODE (COLUMN(IP) | COLUMN(SYM) | COLUMN(SYMOFF) | COLUMN(DSO))
#define MEMORY                                                                                \
    (COLUMN(ADDR) | COLUMN(DATA_SRC) | COLUMN(WEIGHT) | COLUMN(INS_LAT) | COLUMN(PHYS_ADDR) | \
     COLUMN(DATA_PAGE_SIZE) | COLUMN(CODE_PAGE_SIZE))

static const char *const column_names[] = {
#define X(name) #name,
    COLUMNS(X)
#undef X
};

static const char *const class_names[CLASS_COUNT] = {
    [PERF_TYPE_HARDWARE] = "hw", [PERF_TYPE_SOFTWARE] = "sw",      [PERF_TYPE_TRACEPOINT] = "trace",
    [PERF_TYPE_RAW] = "raw",     [PERF_TYPE_BREAKPOINT] = "break", [CLASS_SYNTHESIZED] = "synth",
};

struct columns columns_default(void)
{
    struct columns columns = {0};

    for (unsigned class = 0; class < CLASS_COUNT; class ++)
        columns.classes[class].shown = START | COLUMN(PERIOD) | CODE;
    columns.classes[PERF_TYPE_TRACEPOINT].shown = START | COLUMN(TRACE);
    columns.classes[PERF_TYPE_SOFTWARE].shown |= COLUMN(BPF_OUTPUT);
    columns.classes[PERF_TYPE_RAW].shown |= MEMORY;
    return columns;
}

static uint64_t column_named(const char *name, GError **error)
{
    static const char *const decoded[] = {
        "insn",           "insnlen",       "disasm", "brstackinsn",
        "brstackinsnlen", "brstackdisasm", "brcntr", NULL,
    };

    if (!strcmp(name, "bpf-output"))
        return COLUMN(BPF_OUTPUT);
    for (size_t i = 0; i < G_N_ELEMENTS(column_names); i++) {
        if (!g_ascii_strcasecmp(name, column_names[i]))
            return UINT64_C(1) << i;
    }
    if (g_strv_contains(decoded, name))
        return fail(error, "the field '%s' is not supported: it needs an instruction decoder",
                    name);
    return fail(error, "there is no field '%s'", name);
}

struct change {
    uint64_t added, removed;
    bool is_edit; /* the names had signs */
};

static bool change_parse(const char *list, struct change *change, GError **error)
{
    g_auto(GStrv) words = g_strsplit(list, ",", 0);

    *change = (struct change){.is_edit = *list == '+' || *list == '-'};
    for (char **word = words; *word; word++) {
        bool has_sign = **word == '+' || **word == '-';
        uint64_t column;

        if (!**word)
            continue;
        if (has_sign != change->is_edit)
            return fail(error, "'%s' mixes +field or -field with a plain list", list);
        if (!(column = column_named(*word + has_sign, error)))
            return false;
        if (**word == '-') {
            change->removed |= column;
            change->added &= ~column;
        } else {
            change->added |= column;
        }
    }
    return true;
}

static uint64_t foreign_to(unsigned class)
{
    return class == PERF_TYPE_TRACEPOINT ? 0 : COLUMN(TRACE);
}

static void change_apply(const struct change *change, struct columns *columns, unsigned class,
                         bool is_named)
{
    struct class_columns *chosen = &columns->classes[class];
    uint64_t kept = change->is_edit ? ~change->removed : 0;

    chosen->shown = (chosen->shown & kept) | (change->added & ~foreign_to(class));
    chosen->demanded = (chosen->demanded & kept) | (is_named ? 0 : change->added);
    chosen->is_chosen = true;
}

bool columns_choose(struct columns *columns, const char *argument, GError **error)
{
    const char *colon = strchr(argument, ':');
    g_autofree char *name = colon ? g_strndup(argument, colon - argument) : NULL;
    struct change change;

    if (!*argument)
        return fail(error, "the list of fields is empty");
    if (!change_parse(colon ? colon + 1 : argument, &change, error))
        return false;
    for (unsigned class = 0; class < CLASS_COUNT; class ++) {
        if (name && g_strcmp0(name, class_names[class]))
            continue;
        if (name && change.added & foreign_to(class))
            return fail(error, "%s events have no field 'trace'", name);
        change_apply(&change, columns, class, name);
        if (name)
            return true;
    }
    return !name || fail(error, "'%s' is none of hw, sw, trace, raw, break and synth", name);
}

static uint64_t unrecorded(const struct event_type *type, const struct header *header)
{
    static const struct {
        uint64_t columns, sample_bits;
    } needs[] = {
        {COLUMN(PID) | COLUMN(TID), PERF_SAMPLE_TID},
        {COLUMN(TIME) | COLUMN(TOD), PERF_SAMPLE_TIME},
        {COLUMN(CPU), PERF_SAMPLE_CPU},
        {COLUMN(IP) | COLUMN(SRCLINE) | COLUMN(SRCCODE), PERF_SAMPLE_IP},
        {COLUMN(ADDR), PERF_SAMPLE_ADDR},
        {COLUMN(DATA_SRC), PERF_SAMPLE_DATA_SRC},
        {COLUMN(WEIGHT), PERF_SAMPLE_WEIGHT_TYPE},
        {COLUMN(INS_LAT) | COLUMN(RETIRE_LAT), PERF_SAMPLE_WEIGHT_STRUCT},
        {COLUMN(CGROUP), PERF_SAMPLE_CGROUP},
        {COLUMN(IREGS), PERF_SAMPLE_REGS_INTR},
        {COLUMN(UREGS), PERF_SAMPLE_REGS_USER},
        {COLUMN(PHYS_ADDR), PERF_SAMPLE_PHYS_ADDR},
        {COLUMN(DATA_PAGE_SIZE), PERF_SAMPLE_DATA_PAGE_SIZE},
        {COLUMN(CODE_PAGE_SIZE), PERF_SAMPLE_CODE_PAGE_SIZE},
    };
    uint64_t missing = header->clock.known ? 0 : COLUMN(TOD);

    for (size_t i = 0; i < G_N_ELEMENTS(needs); i++) {
        if (!event_type_has(type, needs[i].sample_bits))
            missing |= needs[i].columns;
    }
    return missing;
}

static bool fit_class(struct class_columns *columns, const struct event_type *first,
                      const struct header *header, GError **error)
{
    uint64_t missing = columns->shown & unrecorded(first, header);

    if (missing & columns->demanded) {
        unsigned column = __builtin_ctzll(missing & columns->demanded);
        g_autofree char *name = g_ascii_strdown(column_names[column], -1);
        const char *attribute = column == COLUMN_PID ? "TID" : column_names[column];

        if (column == COLUMN_TOD)
            return fail(error, "the field 'tod' needs a recording that was made with -k mono");
        /* In perf's words, since perf2bolt matches them. */
        return fail(error,
                    "Samples for '%s' event do not have %s attribute set. Cannot print '%s' field.",
                    first->name, attribute, name);
    }
    columns->shown &= ~missing;
    if (columns->shown & (COLUMN(SRCLINE) | COLUMN(SRCCODE)) && !(columns->shown & COLUMN(IP)))
        return fail(error, "the fields 'srcline' and 'srccode' need 'ip'");
    if (columns->shown & columns->demanded & COLUMN(SYMOFF) && !(columns->shown & COLUMN(SYM)))
        return fail(error, "the field 'symoff' needs 'sym'");
    return true;
}

bool columns_fit(struct columns *columns, const struct header *header, bool callchains,
                 GError **error)
{
    bool fitted[CLASS_COUNT] = {0};

    for (unsigned i = 0; i < header->types->len; i++) {
        const struct event_type *type = header->types->pdata[i];
        unsigned class = event_class(type);
        struct class_columns *chosen = &columns->classes[class];

        if (class == PERF_TYPE_TRACEPOINT && callchains && !chosen->is_chosen &&
            event_type_has(type, PERF_SAMPLE_CALLCHAIN))
            chosen->shown |= CODE;
        /* As in perf, the first event of a class speaks for all of it. */
        if (fitted[class] || event_type_is_software(type, PERF_COUNT_SW_DUMMY))
            continue;
        if (!fit_class(chosen, type, header, error))
            return false;
        fitted[class] = true;
    }
    return true;
}
