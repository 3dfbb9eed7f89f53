#include "symbols/search.h"

#include <errno.h>
#include <sys/utsname.h>

static void attempt_clear(void *data)
{
    struct attempt *attempt = data;

    g_free(attempt->path);
    g_free(attempt->symfs_path);
}

struct search *search_new(const struct symbol_options *options, const struct header *header)
{
    struct search search = {options, header, g_array_new(false, false, sizeof(struct attempt)),
                            NULL};

    g_array_set_clear_func(search.attempts, attempt_clear);
    return g_memdup2(&search, sizeof(search));
}

void search_free(struct search *search)
{
    if (!search)
        return;
    g_array_unref(search->attempts);
    g_free(search->problem);
    g_free(search);
}

void search_skip(struct search *search, const char *role, const char *path, const char *why)
{
    struct attempt attempt = {.role = role, .path = g_strdup(path), .refusal = why};

    g_array_append_val(search->attempts, attempt);
}

struct file *search_open(struct search *search, const char *role, const char *path)
{
    struct file *file = file_open(path);

    search_skip(search, role, path, file ? NULL : file_failure(errno));
    return file;
}

struct file *search_open_attached(struct search *search, const char *role, const char *name)
{
    const struct attachments *attachments = search->header->attachments;
    const struct attachment *attachment = attachments_find(attachments, name);

    if (!attachment)
        return NULL;

    g_autofree char *path = g_strconcat("in the recording: ", name, NULL);
    struct file *file = file_adopt(attachments_open(attachments, attachment), path);

    search_skip(search, role, path, file ? NULL : "it is damaged");
    if (file)
        file->attachment = *attachment;
    else
        search_complain(search, "%s gives no names: it is damaged", path);
    return file;
}

struct attempt *search_last(struct search *search)
{
    return &g_array_index(search->attempts, struct attempt, search->attempts->len - 1);
}

bool search_has_found(const struct search *search)
{
    for (size_t i = 0; i < search->attempts->len; i++)
        if (!g_array_index(search->attempts, struct attempt, i).refusal)
            return true;
    return false;
}

struct file *search_accept(struct search *search, struct file *file, char *symfs_path)
{
    struct attempt *attempt = search_last(search);

    attempt->symfs_path = symfs_path;
    attempt->device = file->status.st_dev;
    attempt->inode = file->status.st_ino;
    if (file->attachment.packed_size)
        g_clear_pointer(&attempt->symfs_path, g_free);
    return file;
}

struct file *search_refuse(struct search *search, struct file *file, const char *why)
{
    search_last(search)->refusal = why;
    file_free(file);
    return NULL;
}

void search_complain(struct search *search, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    if (!search->problem)
        search->problem = g_strdup_vprintf(format, arguments);
    va_end(arguments);
}

char *search_rooted(const struct search *search, const char *path)
{
    return g_build_filename(search->options->symfs ? search->options->symfs : "", path, NULL);
}

static char *in_cache(const char *cache, const struct build_id *id, const char *name)
{
    g_autofree char *text = build_id_text(id);

    return g_strdup_printf("%s/.build-id/%.2s/%s/%s", cache, text, text + 2, name);
}

char *symfs_cached(const struct build_id *id, const char *name)
{
    return in_cache("/.debug", id, name);
}

char *search_cached(const struct search *search, const struct build_id *id, const char *name)
{
    const struct symbol_options *options = search->options;
    const char *chosen = options->build_id_dir ? options->build_id_dir
                         : options->symfs      ? NULL
                                               : g_getenv("PERF_BUILDID_DIR");
    const char *home = options->symfs ? options->symfs : g_getenv("HOME");
    g_autofree char *usual = g_build_filename(home ? home : "/", ".debug", NULL);

    return in_cache(chosen ? chosen : usual, id, name);
}

/* A recording that does not name its host is taken to be from this one. */
bool search_is_at_home(const struct search *search)
{
    const char *host = search->header->hostname;
    struct utsname system;

    return !search->options->symfs &&
           (!host || (uname(&system) == 0 && g_str_equal(host, system.nodename)));
}

bool search_is_same_release(const struct search *search)
{
    struct utsname system;

    return uname(&system) == 0 && g_strcmp0(search->header->os_release, system.release) == 0;
}
