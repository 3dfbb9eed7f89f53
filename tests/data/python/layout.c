/* Prints what engine/python/layout.c must say of the Python whose headers it is compiled with. */
#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#include <stddef.h>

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
#if SINCE(14)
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
#if SINCE(11) && !SINCE(13)
    MEMBER(frame_stack_top, _PyInterpreterFrame, stacktop);
#endif
#if SINCE(11) && !SINCE(12)
    MEMBER(frame_is_entry, _PyInterpreterFrame, is_entry);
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

int main(void)
{
    show_runtime();
    show_frames();
    show_objects();
    return 0;
}
