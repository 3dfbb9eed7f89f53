#include "symbols/demangle.h"

#include <glib.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdbool.h>

#include "symbols/libiberty.h"

/*
 * libiberty refuses names of over 1,024 bytes, because it takes stack in proportion to them. And
 * back references let a short name stand for any amount of text.
 */
enum {
    LONGEST_ON_ANY_STACK = 1024,
    LONGEST_MANGLED = 64 << 10,
    STACK_FOR_LONGEST = 1024 * LONGEST_MANGLED,
    LONGEST_PLAIN = 1 << 20,
};

struct job {
    const char *name;
    GString *plain;
    bool is_done;
    jmp_buf too_long;
};

/* The demangler allocates nothing, so it can be left at any point. */
static void add_text(const char *text, size_t size, void *context)
{
    struct job *job = context;

    if (g_string_append_len(job->plain, text, size)->len > LONGEST_PLAIN)
        longjmp(job->too_long, 1);
}

static void *run_job(void *context)
{
    struct job *job = context;

    if (!setjmp(job->too_long))
        job->is_done =
            cplus_demangle_v3_callback(job->name, DMGL_AUTO | DMGL_NO_RECURSE_LIMIT, add_text, job);
    return NULL;
}

static void run_on_large_stack(struct job *job)
{
    pthread_attr_t attributes;
    pthread_t thread;

    pthread_attr_init(&attributes);
    if (pthread_attr_setstacksize(&attributes, STACK_FOR_LONGEST) == 0 &&
        pthread_create(&thread, &attributes, run_job, job) == 0)
        pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
}

/* NULL if it is not of C++, or beyond the limits. */
static char *demangle_cxx(const char *name)
{
    struct job job = {.name = name, .plain = g_string_new(NULL)};
    size_t length = strlen(name);

    if (length <= LONGEST_ON_ANY_STACK)
        run_job(&job);
    else if (length <= LONGEST_MANGLED)
        run_on_large_stack(&job);
    return g_string_free(job.plain, !job.is_done);
}

/* camlList__map_123 is List.map_123, and $2b is a plus. */
static char *demangle_ocaml(const char *name)
{
    GString *plain = g_string_new(NULL);

    for (const char *at = name + strlen("caml"); *at; at++) {
        if (at[0] == '_' && at[1] == '_') {
            g_string_append_c(plain, '.');
            at++;
        } else if (at[0] == '$' && g_ascii_isxdigit(at[1]) && g_ascii_isxdigit(at[2])) {
            g_string_append_c(plain,
                              g_ascii_xdigit_value(at[1]) << 4 | g_ascii_xdigit_value(at[2]));
            at += 2;
        } else {
            g_string_append_c(plain, *at);
        }
    }
    return g_string_free(plain, false);
}

char *demangle(const char *name)
{
    if (g_str_has_prefix(name, "caml") && g_ascii_isupper(name[strlen("caml")]))
        return demangle_ocaml(name);

    /* Rust's older names are valid in C++ too, so it comes first. */
    return rust_demangle(name, DMGL_AUTO) ?: demangle_cxx(name) ?: g_strdup(name);
}
