/* From the names that linkers see to those that programmers wrote. */
#pragma once

/* A C++, Rust or OCaml name as perf shows it, without parameters or hash; else a copy. */
char *demangle(const char *name);
