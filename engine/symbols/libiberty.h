/* libiberty's demanglers, whose header Debian keeps in a folder and Fedora does not. */
#pragma once

#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif
