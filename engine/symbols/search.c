#include "symbols/search.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/utsname.h>
#include <unistd.h>

static void attempt_clear(void *data)
{
    struct attempt *attempt = data;

    g_free(attempt->path);
    g_free(attempt->symfs_path);
}

struct search *search_new(const struct symbol_options *options, const struct header *header)
{
    struct search search = {.options = options,
                            .header = header,
                            .attempts = g_array_new(false, false, sizeof(struct attempt))};

    g_array_set_clear_func(search.attempts, attempt_clear);
    return g_memdup2(&search, sizeof(search));
}

void search_free(struct search *search)
{
    if (!search)
        return;
    g_array_unref(search->attempts);
    g_free(search->problem);
    g_free(search->container);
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
    g_clear_pointer(&search_last(search)->symfs_path, g_free);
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

/* NULL if it is empty too, which as a folder would mean the current one. */
static const char *folder_in(const char *variable)
{
    const char *folder = g_getenv(variable);

    return folder && *folder ? folder : NULL;
}

char *cache_folder(const struct symbol_options *options)
{
    const char *chosen = options->build_id_dir ? options->build_id_dir
                         : options->symfs      ? NULL
                                               : folder_in("PERF_BUILDID_DIR");
    const char *home = options->symfs ? options->symfs : folder_in("HOME");

    return chosen ? g_strdup(chosen) : g_build_filename(home ? home : "/", ".debug", NULL);
}

char *search_cached(const struct search *search, const struct build_id *id, const char *name)
{
    g_autofree char *folder = cache_folder(search->options);

    return in_cache(folder, id, name);
}

/* By what the mapping's own record says, for the header may list more in the end. */
char *filed_id_name(const struct mmap_record *mmap)
{
    if (!mmap)
        return g_strdup("id of the boot");
    if (g_str_has_prefix(mmap->path, "[vdso"))
        return g_strdup_printf("id of the %d-bit vDSO", mmap->start > UINT32_MAX ? 64 : 32);
    if (mmap->inode)
        return g_strdup_printf("id of %s, inode %" PRIu64 ".%" PRIu64, mmap->path, mmap->inode,
                               mmap->generation);

    g_autofree char *id = build_id_text(&mmap->build_id);

    return g_strdup_printf("id of %s, build %s", mmap->path, id);
}

struct build_id search_filed_id(const struct search *search, const struct mmap_record *mmap)
{
    g_autofree char *name = filed_id_name(mmap);
    const struct attachment *attachment = attachments_find(search->header->attachments, name);
    int fd = attachment ? attachments_open(search->header->attachments, attachment) : -1;
    struct build_id id = {0};

    if (fd >= 0) {
        ssize_t size = read(fd, id.bytes, sizeof(id.bytes));

        id.size = MAX(size, 0);
        close(fd);
    }
    return id;
}

/* Before perf 4.8 the cache's entry was the file itself. */
struct file *search_open_cached(struct search *search, const char *role, const struct build_id *id,
                                const char *name)
{
    g_autofree char *attached = symfs_cached(id, name), *path = search_cached(search, id, name);
    g_autofree char *entry = g_path_get_dirname(path);

    return search_open_attached(search, role, attached)
               ?: search_open(search, role,
                              g_file_test(entry, G_FILE_TEST_IS_REGULAR) ? entry : path);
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
