#include "session/time_ranges.h"

#include "base/clock.h"

/* Exact, where a double would round the nanoseconds of a long uptime. Empty text is no limit. */
static bool parse_seconds(const char *text, uint64_t *ns)
{
    if (!*text)
        return true;
    if (!g_regex_match_simple("^\\d{0,10}(\\.\\d{0,9})?\\z", text, G_REGEX_RAW, 0))
        return false;

    char *fraction;
    uint64_t unit = NS_PER_SECOND;

    *ns = g_ascii_strtoull(text, &fraction, 10) * unit;
    while (*fraction && *++fraction)
        *ns += (*fraction - '0') * (unit /= 10);
    return true;
}

static bool parse_absolute(char *text, struct time_range *range)
{
    const char *start = strsep(&text, ",");

    *range = (struct time_range){0, UINT64_MAX};
    return parse_seconds(start, &range->first) && parse_seconds(text ? text : "", &range->last);
}

/* "10%" is the first tenth, "10%/2" the second, and "10%-20%" the same. */
static bool parse_share(const char *text, struct time_range whole, struct time_range *range)
{
#define PERCENT "(\\d+\\.?\\d*|\\.\\d+)%"
    if (!g_regex_match_simple("^" PERCENT "(/[1-9]\\d*|-" PERCENT ")?\\z", text, G_REGEX_RAW, 0))
        return false;

    char *rest;
    double first = g_ascii_strtod(text, &rest) / 100;
    double second = rest[1] ? g_ascii_strtod(rest + 2, NULL) : 1;
    double from = rest[1] == '-' ? first : first * (second - 1);
    double to = rest[1] == '-' ? second / 100 : first * second;
    double span = (double)(whole.last - whole.first);

    if (from > to || to > 1 + 1e-9)
        return false;
    range->first = whole.first + (uint64_t)(from * span + 0.5);
    range->last = whole.first + (uint64_t)(MIN(to, 1) * span + 0.5);
    /* Neighbouring shares have no sample in common. */
    range->last -= range->last > range->first && range->last != whole.last;
    return true;
}

GArray *time_ranges_parse(const char *text, struct time_range whole, GError **error)
{
    bool shares = time_ranges_are_shares(text);
    g_auto(GStrv) pieces = g_strsplit_set(text, shares ? ", " : " ", -1);
    g_autoptr(GArray) ranges = g_array_new(false, false, sizeof(struct time_range));

    for (char **piece = pieces; *piece; piece++) {
        struct time_range range;

        if (!**piece)
            continue;
        if (!(shares ? parse_share(*piece, whole, &range) : parse_absolute(*piece, &range)) ||
            range.first > range.last) {
            fail(error,
                 "--time %s: expected START,STOP in seconds, or shares such as 10%%/2 or 0%%-10%%",
                 text);
            return NULL;
        }
        g_array_append_val(ranges, range);
    }
    return g_steal_pointer(&ranges);
}
