-- The names of system calls and of errors, on the architecture that made a recording.
local core = require "perf.core"
local memo = require "perf.models.memo"

local syscalls = {}

-- Some architectures number their errors in their own ways from here on.
local LAST_COMMON_ERRNO = 34

-- Tracepoints see these before the kernel turns them into something that a program may see.
local KERNEL_ERRNOS = {
  [512] = "ERESTARTSYS", [513] = "ERESTARTNOINTR", [514] = "ERESTARTNOHAND", [515] = "ENOIOCTLCMD",
  [516] = "ERESTART_RESTARTBLOCK", [524] = "ENOTSUPP",
}

local architectures = memo(core.arch.find)

---The architecture whose calls the event's process makes: a 64-bit kernel may run 32-bit programs.
---@param e perf.Event
---@param arch string? `session.header.arch`
---@return string?
function syscalls.arch_of(e, arch)
  return arch and core.syscalls.is_32_bit(e) and architectures[arch].name_32 or arch
end

---The name of a system call, or its number as text if that is not known.
---@param number integer
---@param arch string? `session.header.arch`, or what `arch_of` gives
---@return string
function syscalls.name(number, arch)
  return arch and core.syscalls.name(architectures[arch].seccomp_name or arch, number) or tostring(number)
end

---The name of an error, such as "ENOENT", or its number as text if that is not known.
---@param number integer of either sign
---@param arch string? `session.header.arch`
---@return string
function syscalls.errno_name(number, arch)
  number = math.abs(number)
  local is_common = number <= LAST_COMMON_ERRNO or not arch or architectures[arch].has_common_errnos
  return KERNEL_ERRNOS[number] or is_common and core.syscalls.errno_name(number) or tostring(number)
end

---Whether a system call that returned this has failed. Other negative values are addresses or offsets.
---@param result integer
---@return boolean
function syscalls.failed(result)
  return result < 0 and result >= -4095
end

return syscalls
