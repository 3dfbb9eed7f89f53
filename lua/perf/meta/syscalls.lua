---@meta

---@class perf.core
---@field syscalls perf.core.syscalls

---The names of system calls and of errors.
---@class perf.core.syscalls
---@field name fun(arch: string, number: integer): string? `arch` is libseccomp's name for an architecture
---@field errno_name fun(number: integer): string?
---@field is_32_bit fun(e: perf.Event): boolean whether the event's process is
