/* Libraries that were mapped straight from a zip archive, as Android maps those of an APK. */
#pragma once

#include "symbols/file.h"

bool is_zip_path(const char *path);

/* Replaces an archive's content by that of the uncompressed member that holds this offset. */
bool file_unzip(struct file *file, uint64_t offset);
