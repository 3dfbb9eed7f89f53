/*
 * Where a 64-bit CPython keeps what we read. From 3.13 on, a process describes most of this itself,
 * in the _Py_DebugOffsets at the start of _PyRuntime. tests/data/python/layout.c holds the table
 * against each version's headers.
 */
#pragma once

#include "python/memory.h"

enum {
    OLDEST_MINOR = 7,
    NEWEST_MINOR = 15,
};

/*
 * A plain number is an offset. AT(N) is the offset in word N of _Py_DebugOffsets, to which a number
 * may be added. 0 also stands where a version has no such member.
 */
/* clang-format off */
#define PYTHON_OFFSETS(X) \
    /*                       3.7   3.8  3.9 3.10 3.11 3.12  3.13          3.14          3.15 */ \
    X(runtime_interpreters,   24,   32,  32,  32,  40,  40, AT(5),        AT(5),        AT(5)) \
    X(runtime_finalizing,      8,   16,   0,   0,   0,   0, AT(4),        AT(4),        AT(4)) \
    X(interpreter_next,        0,    0,   0,   0,   0,   0, AT(8),        AT(8),        AT(8)) \
    X(interpreter_threads,     8,    8,   8,   8,  16,  72, AT(9),        AT(9),        AT(9)) \
    X(interpreter_modules,    40,   56, 856, 856, 888, 944, AT(11),       AT(12),       AT(12)) \
    /* Up to 3.11 in the runtime; then a pointer in the interpreter. */ \
    X(gil,                  1264, 1152, 352, 352, 360, 384, AT(14),       AT(15),       AT(15)) \
    /* Up to 3.8 in the runtime; then in the interpreter. */ \
    X(gc,                    320,  344, 616, 616, 648, 112, AT(10),       AT(11),       AT(11)) \
    X(gc_collecting,         312,  200, 200, 200, 200, 200, AT(72),       AT(82),       AT(95)) \
    X(thread_next,             8,    8,   8,   8,   8,   8, AT(21),       AT(24),       AT(24)) \
    X(thread_interpreter,     16,   16,  16,  16,  16,  16, AT(22),       AT(25),       AT(25)) \
    X(thread_pthread,        176,  176, 176, 176, 152, 136, AT(24),       AT(27),       AT(30)) \
    X(thread_native_id,        0,    0,   0,   0, 160, 144, AT(25),       AT(28),       AT(31)) \
    /* In 3.11 and 3.12 it leads to a _PyCFrame, and that to the frame. */ \
    X(thread_frame,           24,   24,  24,  24,  56,  56, AT(23),       AT(26),       AT(26)) \
    X(cframe_frame,            0,    0,   0,   0,   8,   0, 0,            0,            0) \
    X(frame_caller,           24,   24,  24,  24,  48,   8, AT(29),       AT(32),       AT(40)) \
    X(frame_code,             32,   32,  32,  32,  32,   0, AT(30),       AT(33),       AT(41)) \
    X(frame_instruction,     104,  104, 104,  96,  56,  56, AT(31),       AT(34),       AT(42)) \
    X(frame_owner,             0,    0,   0,   0,  69,  70, AT(33),       AT(36),       AT(44)) \
    X(frame_stack_top,         0,    0,   0,   0,  64,  64, 64,           0,            0) \
    X(frame_is_entry,          0,    0,   0,   0,  68,   0, 0,            0,            0) \
    X(frame_state,           116,  116, 116, 108,   0,   0, 0,            0,            0) \
    /* How far it lies before the generator's frame. */ \
    X(generator_state,         0,    0,   0,   0,   5,   0, 0,            0,            0) \
    /* Free-threaded, each thread runs its own copy of the bytecode. */ \
    X(frame_copy,              0,    0,   0,   0,   0,   0, 0,            AT(38),       AT(46)) \
    X(code_copies,             0,    0,   0,   0,   0,   0, 0,            AT(49),       AT(57)) \
    X(code_file,              96,  104, 104, 104, 112, 112, AT(35),       AT(40),       AT(48)) \
    X(code_name,             104,  112, 112, 112, 128, 128, AT(37),       AT(42),       AT(50)) \
    X(code_lines,            112,  120, 120, 120, 136, 136, AT(38),       AT(43),       AT(51)) \
    X(code_first_line,        36,   40,  40,  40,  72,  68, AT(39),       AT(44),       AT(52)) \
    X(code_instructions,       0,    0,   0,   0, 184, 192, AT(43),       AT(48),       AT(56)) \
    /* A size, a length or a module's dictionary follows it. */ \
    X(object_header,          16,   16,  16,  16,  16,  16, AT(44),       AT(50),       AT(58)) \
    X(object_type,             8,    8,   8,   8,   8,   8, AT(45),       AT(51),       AT(59)) \
    X(type_name,              24,   24,  24,  24,  24,  24, AT(47),       AT(53),       AT(61)) \
    X(type_size,               0,    0,   0,   0,   0,   0, AT(47) + 8,   AT(53) + 8,   AT(61) + 8) \
    X(type_dict,             288,  288, 288, 288,   0,   0, 0,            0,            0) \
    X(type_keys,               0,    0,   0,   0, 872, 880, AT(46) + 464, AT(52) + 464, AT(67)) \
    X(dict_keys,              32,   32,  32,  32,  32,  32, AT(57),       AT(67),       AT(79)) \
    X(dict_values,            40,   40,  40,  40,  40,  40, AT(58),       AT(68),       AT(80)) \
    X(keys_count,             32,   32,  32,  32,  24,  24, 24,           24,           24) \
    X(keys_indices,           40,   40,  40,  40,  32,  32, 32,           32,           32) \
    X(bytes_data,             32,   32,  32,  32,  32,  32, AT(66),       AT(76),       AT(88)) \
    X(text_state,             32,   32,  32,  32,  32,  32, AT(68),       AT(78),       AT(90)) \
    X(text_ascii,             48,   48,  48,  48,  48,  40, AT(70),       AT(80),       AT(92)) \
    X(text_compact,           72,   72,  72,  72,  72,  56, AT(70) + 16,  AT(80) + 16,  AT(92) + 16)
/* clang-format on */

struct layout {
    int minor;
    bool is_free_threaded;
    uint32_t gil_cond; /* within the GIL */
#define MEMBER(name, ...) uint32_t name;
    PYTHON_OFFSETS(MEMBER)
#undef MEMBER
};

/* False if the version is not one of ours, or what the process says of itself makes no sense. */
bool layout_read(struct layout *layout, int minor, struct memory *memory, uint64_t runtime);

/* For the releases up to 3.7.3, which only the size of their _PyRuntime tells from later ones. */
void layout_adjust_to_size(struct layout *layout, uint64_t runtime_size);
