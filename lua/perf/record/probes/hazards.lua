-- Whether a program would notice that the kernel has replaced a return address on its stack.
--
-- It would if an exception passed, if it switched to another stack, or if it looked at the address. That is ruled out
-- for a function that runs none of the program's code, and in a process that has no code to do any of those.
local binaries = require "perf.record.probes.binaries"
local core = require "perf.core"
local libc = require "perf.record.probes.libc"

local hazards = {}

---@alias perf.record.Habit { does: string, symbols: string[] }

---@type perf.record.Habit[]
local HABITS = {
  { does = "switches stacks", symbols = {
    "makecontext", "swapcontext", "setcontext", "*_fcontext", "*coro_*", "*coroutine*", "*fiber*", "co_switch", "acosw",
    "mco_resume",
  } },
  { does = "walks its stack", symbols = { "backtrace", "_Unwind_*", "_U*_step", "pthread_cancel", "dlsym", "dlvsym" } },
  { does = "loads code while it runs", symbols = { "dlopen", "dlmopen" } },
}

-- A library's probe is in every process of the recording that loads it.
---@type perf.record.Habit
local STARTING = {
  does = "starts other programs",
  symbols = { "exec[lv]", "exec[lv][ep]", "execvpe", "execveat", "fexecve", "posix_spawn*", "system", "popen" },
}

---@param file perf.record.Binary
---@param habits perf.record.Habit[]
---@return string?
local function habit_of(file, habits)
  local elf <close> = core.elf.open(file.path)
  if not elf then return "may run any program" end
  if elf:has_section ".gcc_except_table" then return "handles exceptions" end
  for _, habit in ipairs(habits) do
    for _, glob in ipairs(habit.symbols) do
      if elf:has_symbol(glob) then return habit.does end
    end
  end
end

---@param file perf.record.Binary
---@param is_program boolean
---@param target perf.record.ProbeTarget
---@return string? hazard why a return address in this file's functions must be left alone
function hazards.around(file, is_program, target)
  local company = binaries.company(is_program and file or nil, target)
  if not company then return "it is not known which code will run with it" end
  local habits = is_program and HABITS or { STARTING, table.unpack(HABITS) }
  for _, each in ipairs(company) do
    local habit = not libc.is_file(each.name) and habit_of(each, habits)
    if habit then return each.name:match "[^/]*$" .. " " .. habit end
  end
end

return hazards
