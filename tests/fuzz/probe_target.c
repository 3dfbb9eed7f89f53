/* What probes read of a program: its functions, their signatures and exits, and its USDT notes. */
#include <elf.h>
#include <unistd.h>

#include "arch/exits.h"
#include "symbols/probe_target.h"
#include "symbols/signature.h"
#include "symbols/usdt.h"

static void read_signature(const struct probe_function *function, void *signatures)
{
    if (signatures)
        signature_at(signatures, function->address);
}

static void find_exits(unsigned machine, struct bytes code)
{
    g_autoptr(GArray) exits G_GNUC_UNUSED = exits_find(machine, code);
    g_autoptr(GArray) stores G_GNUC_UNUSED = stores_find(machine, code);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int fd = memory_file((struct bytes){data, size});
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    struct probe_target target;
    uint64_t address;

    find_exits(EM_X86_64, (struct bytes){data, size});
    find_exits(EM_AARCH64, (struct bytes){data, size});
    if (probe_target_open(&target, path)) {
        struct signatures *signatures = signatures_open(&target.files);

        probe_target_functions(&target, "*", read_signature, signatures);
        probe_target_variable(&target, "stock", &address);
        probe_target_has_symbol(&target, "dl*");
        probe_target_is_program(&target);
        g_ptr_array_unref(probe_target_dynamic(&target, DT_NEEDED));
        g_array_unref(usdt_read(&target.code));
        signatures_free(signatures);
    }
    probe_target_close(&target);
    close(fd);
    return 0;
}
