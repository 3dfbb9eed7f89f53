#include "analysis/fold.h"

#include "base/hash.h"
#include "text/put.h"

/* A folding in the making. */
struct folder {
    struct folding *folding;
    enum annotations annotations;
    enum fold_order order;
    GHashTable *by_text;   /* words that are not of frames */
    struct table by_frame; /* word numbers from 1, by address, plus 1 for a last word */
    struct table by_group; /* words, by address */
    GString *text;
};

static bool is_annotated(const char *label, size_t length)
{
    const char *suffix = label + length - MIN(length, 4);

    return length >= 4 && !memcmp(suffix, "_[", 2) && strchr("kji", suffix[2]) && suffix[3] == ']';
}

static void append_place(GString *text, const struct frame *frame)
{
    struct source_place source = frame_source(frame);

    g_string_append_printf(text, "%s\n%s\n%u", frame->dso ?: "", source.file ?: "", source.line);
}

/* frame is NULL for a label that came as text. */
static struct word *word_of(struct folder *folder, const char *label, size_t length,
                            const struct frame *frame, bool is_last)
{
    GString *text = g_string_truncate(folder->text, 0);

    if (folder->annotations == ANNOTATIONS_REMOVE && is_annotated(label, length))
        length -= strlen("_[k]");
    put_bytes(text, label, length);
    if (frame && folder->annotations == ANNOTATIONS_ADD)
        put(text, frame_annotation(frame));
    if (!is_last || folder->order != FOLD_AS_TEXT)
        g_string_append_c(text, ';');
    length = text->len;
    if (frame && folder->order == FOLD_BY_LINE)
        append_place(text, frame);

    /* Frames seldom have the same text, and sort_words() finds those that do. */
    struct word *word = frame ? NULL : g_hash_table_lookup(folder->by_text, text->str);

    if (!word) {
        word = arena_take(&folder->folding->memory, sizeof(*word) + text->len + 1);
        *word = (struct word){frame, folder->folding->words->len, length};
        memcpy(word->text, text->str, text->len + 1);
        if (!frame)
            g_hash_table_insert(folder->by_text, word->text, word);
        g_ptr_array_add(folder->folding->words, word);
    }
    return word;
}

static uint32_t number_of_text(struct folder *folder, const char *label, bool is_last)
{
    return word_of(folder, label, strlen(label), NULL, is_last)->number;
}

static uint32_t number_of_frame(struct folder *folder, const struct frame *frame, bool is_last)
{
    uint64_t key = (uintptr_t)frame + is_last;
    size_t known = GPOINTER_TO_SIZE(table_get(&folder->by_frame, key));

    if (!known) {
        known = 1 + word_of(folder, frame->label, frame->label_length, frame, is_last)->number;
        table_put(&folder->by_frame, key, GSIZE_TO_POINTER(known));
    }
    return known - 1;
}

static uint32_t number_of_group(struct folder *folder, const char *group)
{
    struct word *word = table_get(&folder->by_group, (uintptr_t)group);

    if (!word) {
        g_autofree char *label = label_new(group);

        word = word_of(folder, label, strlen(label), NULL, false);
        table_put(&folder->by_group, (uintptr_t)group, word);
    }
    return word->number;
}

static struct folded_line *line_with_room(struct folder *folder, size_t words)
{
    struct folded_line *line =
        arena_take(&folder->folding->memory, sizeof(*line) + words * sizeof(*line->words));

    line->count = 0;
    line->is_gone = false;
    return line;
}

static struct folded_line *fold_stack(struct folder *folder, const char *group,
                                      const struct stack *stack)
{
    struct folded_line *line = line_with_room(folder, stack->count + 3);

    if (*group)
        line->words[line->count++] = number_of_group(folder, group);
    if (stack->truncated)
        line->words[line->count++] = number_of_text(folder, "[truncated]", false);
    if (!stack->count)
        line->words[line->count++] = number_of_text(folder, "[unknown]", true);
    for (size_t i = stack->count; i--;)
        line->words[line->count++] = number_of_frame(folder, stack->frames[i], !i);
    return line;
}

static struct folded_line *fold_text(struct folder *folder, const char *given)
{
    g_autofree char *text = line_new(given);
    size_t count = 1;

    for (const char *at = text; (at = strchr(at, ';')); at++)
        count++;

    struct folded_line *line = line_with_room(folder, count);

    for (const char *at = text, *end; line->count < count; at = end + 1) {
        end = strchrnul(at, ';');
        line->words[line->count++] = word_of(folder, at, end - at, NULL, !*end)->number;
    }
    return line;
}

static int compare_words(const void *a, const void *b)
{
    return strcmp((*(struct word **)a)->text, (*(struct word **)b)->text);
}

/* Numbers the words again, in their order. Of equal ones the first stays. */
static void sort_words(struct folding *folding)
{
    g_autofree uint32_t *ranks = g_new(uint32_t, folding->words->len);
    struct word **all = (struct word **)folding->words->pdata;
    uint32_t kept = 0;

    g_ptr_array_sort(folding->words, compare_words);
    for (size_t i = 0; i < folding->words->len; i++) {
        if (!kept || compare_words(&all[kept - 1], &all[i]))
            all[kept++] = all[i];
        ranks[all[i]->number] = kept - 1;
        all[i]->number = kept - 1;
    }
    g_ptr_array_set_size(folding->words, (int)kept);
    for (size_t i = 0; i < folding->lines->len; i++) {
        struct folded_line *line = folding->lines->pdata[i];

        for (size_t at = 0; at < line->count; at++)
            line->words[at] = ranks[line->words[at]];
    }
}

static size_t shared_words(const struct folded_line *a, const struct folded_line *b)
{
    size_t shared = 0, most = MIN(a->count, b->count);

    while (shared < most && a->words[shared] == b->words[shared])
        shared++;
    return shared;
}

static int compare_lines(const void *first, const void *second)
{
    const struct folded_line *a = *(struct folded_line **)first,
                             *b = *(struct folded_line **)second;
    size_t at = shared_words(a, b);

    if (at == a->count || at == b->count)
        return (at < a->count) - (at < b->count);
    return a->words[at] < b->words[at] ? -1 : 1;
}

static void sort_and_merge_lines(struct folding *folding)
{
    GPtrArray *lines = folding->lines;
    struct folded_line **all = (struct folded_line **)lines->pdata;
    size_t kept = 0;

    g_ptr_array_sort(lines, compare_lines);
    for (size_t i = 0; i < lines->len; i++) {
        if (kept && !compare_lines(&all[kept - 1], &all[i]))
            weights_add(&all[kept - 1]->weights, all[i]->weights);
        else
            all[kept++] = all[i];
        folding->line_of_entry[all[i]->entry] = kept - 1;
    }
    g_ptr_array_set_size(lines, kept);
}

struct folding *folding_new(const struct tally *tally, enum annotations annotations,
                            enum fold_order order)
{
    struct folding *folding = g_new0(struct folding, 1);
    g_autoptr(GHashTable) by_text = g_hash_table_new(hash_text, g_str_equal);
    g_autoptr(GString) text = g_string_new(NULL);
    struct folder folder = {folding, annotations, order, by_text, {0}, {0}, text};

    folding->words = g_ptr_array_new();
    folding->lines = g_ptr_array_sized_new(tally->entries->len);
    folding->line_of_entry = g_new(uint32_t, tally->entries->len);
    for (size_t i = 0; i < tally->entries->len; i++) {
        const struct tally_entry *entry = tally->entries->pdata[i];
        struct folded_line *line = entry->stack ? fold_stack(&folder, entry->group, entry->stack)
                                                : fold_text(&folder, entry->group);

        line->weights = entry->weights;
        if (entry->stack)
            line->weights.second = 0; /* it counted samples, and here it is the base */
        line->entry = i;
        g_ptr_array_add(folding->lines, line);
    }
    table_clear(&folder.by_frame, NULL);
    table_clear(&folder.by_group, NULL);
    sort_words(folding);
    sort_and_merge_lines(folding);
    return folding;
}

void folding_free(struct folding *folding)
{
    g_ptr_array_unref(folding->words);
    g_ptr_array_unref(folding->lines);
    g_free(folding->line_of_entry);
    arena_clear(&folding->memory);
    g_free(folding);
}

size_t folding_shared(const struct folding *folding, size_t index)
{
    return index ? shared_words(folding->lines->pdata[index - 1], folding->lines->pdata[index]) : 0;
}

void folding_spell(const struct folding *folding, size_t index, GString *text)
{
    const struct folded_line *line = folding->lines->pdata[index];
    const struct word *const *words = (const struct word *const *)folding->words->pdata;
    size_t shared = folding_shared(folding, index), length = 0;

    for (size_t at = 0; at < shared; at++)
        length += words[line->words[at]]->length;
    g_string_truncate(text, length);
    for (size_t at = shared; at < line->count; at++)
        put_bytes(text, words[line->words[at]]->text, words[line->words[at]]->length);
}

void folding_write(const struct folding *folding, FILE *out)
{
    g_autoptr(GString) text = g_string_new(NULL);

    for (size_t i = 0; i < folding->lines->len && !ferror(out); i++) {
        const struct folded_line *line = folding->lines->pdata[i];

        folding_spell(folding, i, text);
        put_char(text, ' ');
        put_signed(text, line->weights.weight, 0);
        put_char(text, '\n');
        fwrite(text->str, 1, text->len, out);
    }
}
