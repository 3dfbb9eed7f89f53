/* The names that simpleperf lists in a recording, for binaries that are on some phone. */
#pragma once

#include "data/simpleperf.h"
#include "symbols/image.h"

struct image *listed_image(const struct listed_file *file, const struct mmap_record *mmap,
                           bool demangle);
