#include "symbols/demangle.h"

#include <glib.h>
#include <libiberty/demangle.h>
#include <stdbool.h>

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

    char *plain = cplus_demangle(name, DMGL_AUTO);

    return plain ? plain : g_strdup(name);
}
