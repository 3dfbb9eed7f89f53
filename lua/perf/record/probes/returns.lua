-- How to probe a function's return without harm.
--
-- The kernel's way is to replace the return address on the stack while the function runs. That cuts call stacks short,
-- and ends a program whose exception passes through. So ordinary probes go on the function's return instructions. The
-- kernel's way is for a function whose every way out cannot be found, and only where that is known to be safe.
local core = require "perf.core"
local hazards = require "perf.record.probes.hazards"
local libc = require "perf.record.probes.libc"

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

---@class perf.record.Returns of one file
---@field package elf perf.Elf
---@field package file perf.record.Binary
---@field package target perf.record.ProbeTarget
---@field package hazard? string|false
---@field package pieces? perf.ElfFunction[]
local Returns = {}
Returns.__index = Returns

---@param found perf.ElfFunction
---@return string? hazard why the kernel's way might crash the program
function Returns:hazard_of(found)
  if is_among(libc.is_file(self.file.name) and libc.ALWAYS_RETURN or libc.ALLOCATORS, found.symbol) then return nil end
  if self.hazard == nil then
    self.hazard = hazards.around(self.file, self.elf:describe().is_program, self.target) or false
  end
  return self.hazard or nil
end

---@param address integer
---@return perf.ElfFunction?
function Returns:piece_at(address)
  if not self.pieces then
    self.pieces = {}
    for _, each in ipairs(self.elf:functions "*.*") do self.pieces[#self.pieces + 1] = each.is_piece and each or nil end
  end
  for _, piece in ipairs(self.pieces) do
    if math.ult(address - piece.address, piece.size) then return piece end
  end
end

---@param parts perf.ElfFunction[]
---@param address integer
---@return boolean
local function is_inside(parts, address)
  for _, part in ipairs(parts) do
    if math.ult(address - part.address, part.size) then return true end
  end
  return false
end

---The return instructions of a function, and of the pieces that the compiler has split off from it.
---@param found perf.ElfFunction
---@return integer[]? offsets
---@return string? obstacle
function Returns:instructions(found)
  local offsets, parts = {}, { found }
  for _, part in ipairs(parts) do
    local exits = part.offset and self.elf:exits(part.offset, part.size)
    if not exits then return nil, "its code cannot be decoded" end
    for _, exit in ipairs(exits) do
      local target = exit.target and part.address + exit.target
      if exit.is_return then
        offsets[#offsets + 1] = part.offset + exit.at
      elseif not (target and is_inside(parts, target)) then
        local piece = target and self:piece_at(target)
        if not piece then return nil, "it may end by jumping to another function" end
        parts[#parts + 1] = piece
      end
    end
  end
  return offsets[1] and offsets, "it never returns"
end

---@param found perf.ElfFunction
---@param nothrow? boolean the user knows that no exception will leave it
---@return { offset: integer, returns: boolean }[]? places `returns` is the kernel's way
---@return string? refusal
function Returns:places(found, nothrow)
  local danger = returns.is_go(self.elf) and "Go moves its stacks"
    or is_among(KEEP_THEIR_RETURN_ADDRESS, found.symbol) and "it uses its return address"
    or is_among(ARE_NOT_CALLED, found.symbol) and "it has no return address"
  if danger then return nil, danger .. ", so a return probe would crash the program" end

  local offsets, obstacle = self:instructions(found)
  local hazard = not offsets and not nothrow and self:hazard_of(found)
  if hazard then
    return nil, ("%s, so a return probe could crash the program, since %s; "):format(obstacle, hazard)
      .. "if no exception or switch of stacks ever passes through it, add /nothrow/"
  end
  -- A return that is the first instruction might fire before the probe on the entry.
  if not offsets or offsets[1] == found.offset then return { { offset = found.offset, returns = true } } end
  local places = {}
  for i, offset in ipairs(offsets) do places[i] = { offset = offset, returns = false } end
  return places
end

---@param elf perf.Elf
---@param file perf.record.Binary
---@param target perf.record.ProbeTarget
---@return perf.record.Returns
function returns.of(elf, file, target)
  return setmetatable({ elf = elf, file = file, target = target }, Returns)
end

return returns
