-- The names of system calls and of errors, on the architecture that made a recording.
local core = require "perf.core"

local syscalls = {}

-- From uname's names, which recordings hold, to libseccomp's, where the two differ.
local ARCHITECTURES = {
  { "^i%d86$", "x86" }, { "^arm64$", "aarch64" }, { "^aarch64", "aarch64" }, { "^arm", "arm" },
}

-- Where 32-bit programs have other numbers for the same calls.
local ARCHITECTURES_32 = { x86_64 = "i686", aarch64 = "arm", arm64 = "arm", s390x = "s390", ppc64 = "ppc" }

-- These number their errors in their own ways from here on.
local LAST_COMMON_ERRNO, OWN_ERRNOS = 34, { mips = true, mips64 = true, parisc = true, parisc64 = true, sparc = true,
  sparc64 = true, alpha = true }

-- Tracepoints see these before the kernel turns them into something that a program may see.
local KERNEL_ERRNOS = {
  [512] = "ERESTARTSYS", [513] = "ERESTARTNOINTR", [514] = "ERESTARTNOHAND", [515] = "ENOIOCTLCMD",
  [516] = "ERESTART_RESTARTBLOCK", [524] = "ENOTSUPP",
}

local function seccomp_name(arch)
  for _, known in ipairs(ARCHITECTURES) do
    if arch:find(known[1]) then return known[2] end
  end
  return arch
end

---The architecture whose calls the event's process makes: a 64-bit kernel may run 32-bit programs.
---@param e perf.Event
---@param arch string? `session.header.arch`
---@return string?
function syscalls.arch_of(e, arch)
  return core.syscalls.is_32_bit(e) and ARCHITECTURES_32[arch] or arch
end

---The name of a system call, or its number as text if that is not known.
---@param number integer
---@param arch string? `session.header.arch`, or what `arch_of` gives
---@return string
function syscalls.name(number, arch)
  return arch and core.syscalls.name(seccomp_name(arch), number) or tostring(number)
end

---The name of an error, such as "ENOENT", or its number as text if that is not known.
---@param number integer of either sign
---@param arch string? `session.header.arch`
---@return string
function syscalls.errno_name(number, arch)
  number = math.abs(number)
  local is_common = number <= LAST_COMMON_ERRNO or not OWN_ERRNOS[arch]
  return KERNEL_ERRNOS[number] or is_common and core.syscalls.errno_name(number) or tostring(number)
end

---Whether a system call that returned this has failed. Other negative values are addresses or offsets.
---@param result integer
---@return boolean
function syscalls.failed(result)
  return result < 0 and result >= -4095
end

return syscalls
