/* Python functions, which a recording names as "py::QUALNAME:FILE". No file is read for them. */
#pragma once

#include "symbols/image.h"

/* The FILE within such a name; NULL if it has another form. */
const char *python_file_of(const char *name);

struct image *python_image(const char *name);
