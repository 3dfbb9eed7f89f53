---@meta

---@class perf.core
---@field arch perf.core.arch

---What Lua needs to know of a processor.
---@class perf.core.arch
---@field find fun(name: string|integer): perf.core.Architecture by uname's name for a machine, or by its ELF number

---@class perf.core.Architecture
---@field machine integer its ELF number; 0 if it is not known
---@field can_unwind boolean
---@field name_32? string uname's name for its 32-bit processes
---@field seccomp_name? string libseccomp's, unless that is uname's
---@field has_common_errnos boolean
---@field glibc_mutex_size? integer unless it is the usual
---@field user_registers? integer the mask of those to record with a copy of the stack
---@field registers? table<integer, string> how a probe names each register, by DWARF number from 0
---@field arguments? string[] how a probe at a function's entry fetches the first integers and pointers
---@field result? string how a probe at its return fetches the result
