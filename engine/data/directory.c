#include "data/directory.h"

#include <inttypes.h>

enum {
    VERSION_WITH_THREADS = 1
};

char *directory_main_file(const char *path, GError **error)
{
    if (!g_file_test(path, G_FILE_TEST_IS_DIR))
        return g_strdup(path);

    g_autofree char *main_file = g_build_filename(path, "data", NULL);

    if (g_file_test(main_file, G_FILE_TEST_IS_REGULAR))
        return g_steal_pointer(&main_file);
    fail(error, "is a directory, and not one that `perf record` made");
    return NULL;
}

/* The recording's directory, whether path names it or its `data`; else NULL. */
static char *folder_of(const char *path, const struct header *header)
{
    g_autofree char *name = g_path_get_basename(path);

    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return g_strdup(path);
    return header->features[FEATURE_DIR_FORMAT].data && strcmp(name, "data") == 0
               ? g_path_get_dirname(path)
               : NULL;
}

static int by_number(const void *first, const void *second)
{
    return strverscmp(*(char *const *)first, *(char *const *)second);
}

static bool list_thread_files(const char *folder, GPtrArray *paths, GError **error)
{
    g_autoptr(GDir) entries = g_dir_open(folder, 0, error);

    for (const char *name; entries && (name = g_dir_read_name(entries));)
        if (g_regex_match_simple("^data\\.\\d+\\z", name, G_REGEX_RAW, 0))
            g_ptr_array_add(paths, g_build_filename(folder, name, NULL));
    g_ptr_array_sort(paths, by_number);
    return entries;
}

static char *kallsyms_in(const char *folder)
{
    g_autofree char *path = g_build_filename(folder, "kcore_dir", "kallsyms", NULL);

    return g_file_test(path, G_FILE_TEST_IS_REGULAR) ? g_steal_pointer(&path) : NULL;
}

char **directory_explore(const char *path, struct header *header, GError **error)
{
    struct bytes feature = header->features[FEATURE_DIR_FORMAT];
    uint64_t version = feature.size >= 8 ? load64(feature.data, header->swap) : 0;
    g_autofree char *folder = folder_of(path, header);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);

    if (version > VERSION_WITH_THREADS) {
        fail(error, "is in version %" PRIu64 " of the directory format, which is not known",
             version);
        return NULL;
    }
    if (folder && !list_thread_files(folder, paths, error))
        return NULL;
    if (version == VERSION_WITH_THREADS && !paths->len)
        warnings_add(header->warnings, "this was recorded with --threads, but no files data.N are "
                                       "beside it: any samples that they held are missing");
    header->kallsyms = folder ? kallsyms_in(folder) : NULL;
    g_ptr_array_add(paths, NULL);
    return (char **)g_ptr_array_free(g_steal_pointer(&paths), false);
}
