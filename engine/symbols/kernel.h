/* Choosing where the names of the kernel and its modules come from. */
#pragma once

#include "symbols/image.h"

#define KERNEL_NAME "[kernel.kallsyms]"
#define OWN_KALLSYMS "/proc/kallsyms"

/* kernel is its mapping, with its build-id if that is known. Without one, all but path is 0. */
struct image *kernel_image(struct search *search, const struct mmap_record *kernel);

struct image *module_image(struct search *search, const struct mmap_record *kernel,
                           const struct mmap_record *module);

struct elf_files find_vmlinux(struct search *search, const struct build_id *id);

/* "[snd_hda]" for ".../snd-hda.ko.xz" and for "[snd_hda]". The caller frees it. */
char *module_name(const char *path);
