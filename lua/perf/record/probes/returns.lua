-- Whether a return probe is safe. The kernel makes one by replacing the return address on the stack while the
-- function runs, which breaks whatever reads or keeps that address.
local core = require "perf.core"

local returns = {}

local KEEP_THEIR_RETURN_ADDRESS = {
  "*setjmp", "*sigsetjmp", "*vfork", "*[gs]etcontext", "*swapcontext", "*_fcontext", "*dlopen", "*dlmopen", "*dlsym",
  "*dlvsym", "*backtrace", "_Unwind_*", "__cxa_*throw", "*pthread_exit", "*mcount", "__fentry__", "__morestack*",
  "__x86.get_pc_thunk.*", "_dl_runtime_*",
}
local ARE_NOT_CALLED = { "_start", "__restore", "__restore_rt", "__start_context" }

---@param globs string[]
---@param name string
---@return boolean
local function is_among(globs, name)
  for _, glob in ipairs(globs) do
    if core.system.glob_matches(glob, name) then return true end
  end
  return false
end

---@param elf perf.Elf
---@return boolean
function returns.is_go(elf)
  return elf:has_section ".go.buildinfo" or elf:has_section ".gopclntab"
end

---@param elf perf.Elf
---@param found perf.ElfFunction
---@return string? why a return probe would crash the program
function returns.danger(elf, found)
  local reason = returns.is_go(elf) and "Go moves its stacks"
    or is_among(KEEP_THEIR_RETURN_ADDRESS, found.symbol) and "it uses its return address"
    or is_among(ARE_NOT_CALLED, found.symbol) and "it has no return address"
  return reason and reason .. ", so a return probe would crash the program" or nil
end

return returns
