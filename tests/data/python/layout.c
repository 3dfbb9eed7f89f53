/*
 * Prints what engine/python/layout.c must say of the Python whose headers it is compiled with, and
 * asserts what the rest of the reader takes for granted.
 */
#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#include <stddef.h>
#undef NDEBUG
#include <assert.h>

#define SINCE(minor) (PY_MINOR_VERSION >= (minor))

#if SINCE(9)
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#elif SINCE(8)
#include <internal/pycore_pystate.h>
#else
#include <internal/pystate.h>
#endif
#if SINCE(11)
#include <internal/pycore_dict.h>
#include <internal/pycore_frame.h>
#include <internal/pycore_object.h>
#endif
#if SINCE(14)
#include <internal/pycore_interpframe_structs.h>
#include <internal/pycore_stackref.h>
#endif

#ifdef Py_GIL_DISABLED
#define IS_FREE_THREADED 1
#else
#define IS_FREE_THREADED 0
#endif

#define SHOW(name, value) printf("%s %ld\n", #name, (long)(value))
#define MEMBER(name, type, member) SHOW(name, offsetof(type, member))

static void show_runtime(void)
{
    MEMBER(runtime_interpreters, _PyRuntimeState, interpreters.head);
    MEMBER(interpreter_next, PyInterpreterState, next);
#if SINCE(11)
    MEMBER(interpreter_threads, PyInterpreterState, threads.head);
    MEMBER(thread_native_id, PyThreadState, native_thread_id);
#else
    MEMBER(interpreter_threads, PyInterpreterState, tstate_head);
#endif
#if SINCE(12)
    MEMBER(gil, PyInterpreterState, ceval.gil);
    MEMBER(interpreter_modules, PyInterpreterState, imports.modules);
#else
    MEMBER(gil, _PyRuntimeState, ceval.gil);
    MEMBER(interpreter_modules, PyInterpreterState, modules);
#endif
#if SINCE(9)
    MEMBER(gc, PyInterpreterState, gc);
#else
    MEMBER(gc, _PyRuntimeState, gc);
#endif
    MEMBER(gc_collecting, struct _gc_runtime_state, collecting);
    MEMBER(gil_cond, struct _gil_runtime_state, cond);
#if SINCE(13)
    MEMBER(runtime_finalizing, _PyRuntimeState, _finalizing);
#elif !SINCE(9)
    MEMBER(runtime_finalizing, _PyRuntimeState, finalizing);
#endif
    MEMBER(thread_next, PyThreadState, next);
    MEMBER(thread_interpreter, PyThreadState, interp);
    MEMBER(thread_pthread, PyThreadState, thread_id);
}

static void show_frames(void)
{
#if SINCE(11) && !SINCE(14)
    MEMBER(frame_stack_top, _PyInterpreterFrame, stacktop);
#endif
#if SINCE(11) && !SINCE(12)
    MEMBER(frame_is_entry, _PyInterpreterFrame, is_entry);
    SHOW(generator_state, offsetof(PyGenObject, gi_iframe) - offsetof(PyGenObject, gi_frame_state));
#elif SINCE(10) && !SINCE(11)
    MEMBER(frame_state, PyFrameObject, f_state);
#elif !SINCE(10)
    MEMBER(frame_state, PyFrameObject, f_executing);
#endif
#if SINCE(13)
    MEMBER(thread_frame, PyThreadState, current_frame);
    MEMBER(frame_code, _PyInterpreterFrame, f_executable);
    MEMBER(frame_instruction, _PyInterpreterFrame, instr_ptr);
#elif SINCE(11)
    MEMBER(thread_frame, PyThreadState, cframe);
    MEMBER(cframe_frame, _PyCFrame, current_frame);
    MEMBER(frame_code, _PyInterpreterFrame, f_code);
    MEMBER(frame_instruction, _PyInterpreterFrame, prev_instr);
#else
    MEMBER(thread_frame, PyThreadState, frame);
    MEMBER(frame_code, PyFrameObject, f_code);
    MEMBER(frame_instruction, PyFrameObject, f_lasti);
#endif
#if SINCE(11)
    MEMBER(frame_caller, _PyInterpreterFrame, previous);
    MEMBER(frame_owner, _PyInterpreterFrame, owner);
    MEMBER(code_name, PyCodeObject, co_qualname);
    MEMBER(code_instructions, PyCodeObject, co_code_adaptive);
#else
    MEMBER(frame_caller, PyFrameObject, f_back);
    MEMBER(code_name, PyCodeObject, co_name);
#endif
#if SINCE(14) && defined(Py_GIL_DISABLED)
    MEMBER(frame_copy, _PyInterpreterFrame, tlbc_index);
    MEMBER(code_copies, PyCodeObject, co_tlbc);
#endif
#if SINCE(10)
    MEMBER(code_lines, PyCodeObject, co_linetable);
#else
    MEMBER(code_lines, PyCodeObject, co_lnotab);
#endif
    MEMBER(code_file, PyCodeObject, co_filename);
    MEMBER(code_first_line, PyCodeObject, co_firstlineno);
}

static void show_objects(void)
{
    MEMBER(object_type, PyObject, ob_type);
    SHOW(object_header, sizeof(PyObject));
    MEMBER(type_name, PyTypeObject, tp_name);
    MEMBER(bytes_data, PyBytesObject, ob_sval);
    MEMBER(text_state, PyASCIIObject, state);
    SHOW(text_ascii, sizeof(PyASCIIObject));
    SHOW(text_compact, sizeof(PyCompactUnicodeObject));
    MEMBER(dict_keys, PyDictObject, ma_keys);
    MEMBER(dict_values, PyDictObject, ma_values);
#if SINCE(11)
    MEMBER(type_keys, PyHeapTypeObject, ht_cached_keys);
    MEMBER(keys_count, PyDictKeysObject, dk_nentries);
    MEMBER(keys_indices, PyDictKeysObject, dk_indices);
#else
    MEMBER(type_dict, PyTypeObject, tp_dictoffset);
#endif
#if SINCE(13)
    MEMBER(type_size, PyTypeObject, tp_basicsize);
#endif
}

/* For gil_state.h, which counts from the condition variable, and blame.c. */
static void check_gil(void)
{
    struct _gil_runtime_state gil;
    char *cond = (char *)&gil.cond;

    assert(cond - (char *)&gil.interval == 32 && sizeof(gil.interval) == 8);
    assert(cond - (char *)&gil.last_holder == 24);
    assert(cond - (char *)&gil.locked == 16 && sizeof(gil.locked) == 4);
    assert(cond - (char *)&gil.switch_number == 8);
    assert(sizeof(gil.cond) == 48 && (char *)(&gil.switch_mutex + 1) - cond <= 4 * 48);
    assert(sizeof(((struct _gc_runtime_state *)0)->collecting) == 4);
}

/* For chain.c and frames.c. */
static void check_frames(void)
{
    assert(sizeof(_Py_CODEUNIT) == 2);
    assert(offsetof(PyVarObject, ob_size) == sizeof(PyObject));
#if SINCE(10) && !SINCE(12)
    assert(FRAME_EXECUTING == 0);
#endif
#if SINCE(10) && !SINCE(11)
    assert(FRAME_UNWINDING == 2);
#endif
#if SINCE(11)
    assert(FRAME_OWNED_BY_THREAD == 0 && FRAME_OWNED_BY_GENERATOR == 1);
    assert(sizeof(((_PyInterpreterFrame *)0)->owner) == 1);
#endif
#if SINCE(14)
    assert(FRAME_OWNED_BY_INTERPRETER == 3 && Py_TAG_BITS <= 3);
#elif SINCE(12)
    assert(FRAME_OWNED_BY_CSTACK == 3);
#endif
#if SINCE(14) && IS_FREE_THREADED
    assert(offsetof(_PyCodeArray, entries) == 8);
#endif
}

/* For objects.c. */
static void check_objects(void)
{
    PyASCIIObject text = {.state = {.kind = 4, .compact = 1}};
    unsigned first_bit = IS_FREE_THREADED && SINCE(14) ? 8 : 2;
    uint32_t state;

    memcpy(&state, &text.state, sizeof(state));
    assert(state >> first_bit == (4 | 8));
    text.state.ascii = 1;
    memcpy(&state, &text.state, sizeof(state));
    assert(state >> first_bit == (4 | 8 | 16));
    assert(offsetof(PyASCIIObject, length) == sizeof(PyObject));
    assert(offsetof(PyUnicodeObject, data) == sizeof(PyCompactUnicodeObject));
#if SINCE(11)
    assert(offsetof(PyDictKeysObject, dk_log2_index_bytes) == 9);
    assert(offsetof(PyDictKeysObject, dk_kind) == 10 && DICT_KEYS_GENERAL == 0);
    assert(sizeof(PyDictKeyEntry) == 24 && offsetof(PyDictKeyEntry, me_value) == 16);
    assert(sizeof(PyDictUnicodeEntry) == 16 && offsetof(PyDictUnicodeEntry, me_value) == 8);
    assert(offsetof(PyDictValues, values) == (SINCE(13) ? 8 : 0));
#endif
#if SINCE(13)
    assert(MANAGED_DICT_OFFSET == (IS_FREE_THREADED ? -8 : -24));
#endif
}

int main(void)
{
    check_gil();
    check_frames();
    check_objects();
    show_runtime();
    show_frames();
    show_objects();
    return 0;
}
