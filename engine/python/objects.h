/* Python's own objects in another process: strings, bytes, dictionaries and attributes. */
#pragma once

#include "python/runtime.h"

/* A str as UTF-8, cut to a length that no real name has. NULL if it is none. */
char *object_text(struct runtime *runtime, uint64_t object);

/* The content of a bytes object. NULL if it is unreadable, or far too large for a line table. */
GBytes *object_bytes(struct runtime *runtime, uint64_t object);

bool type_is_named(struct runtime *runtime, uint64_t type, const char *name);

/* Each returns the address of the value, or 0. */
uint64_t dict_item_named(struct runtime *runtime, uint64_t dict, const char *key);
uint64_t dict_item_numbered(struct runtime *runtime, uint64_t dict, uint64_t key);
uint64_t instance_attribute(struct runtime *runtime, uint64_t object, const char *name);
