/* The kernel takes far longer to make /proc/kallsyms than we to parse it, so both go on at once. */
#pragma once

#include "symbols/file.h"

/* As file_parse() from the start, while another thread does the reading. */
void relay_parse(const struct file *file, file_parser parse, void *context);
