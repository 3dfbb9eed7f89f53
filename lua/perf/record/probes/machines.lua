-- How the code of an ELF file passes values, as its processor and its language have it.
local core = require "perf.core"

local machines = { I386 = 3, X86_64 = 62, ARM64 = 183 } -- ELF's numbers

---@class perf.record.Machine
---@field number integer
---@field word_size integer
---@field is_go boolean
---@field registers table<integer, string> by DWARF's numbers
---@field arguments string[] how the first words of a call are fetched
---@field first_on_stack? integer how far above the stack pointer the next one is
---@field passes_in table<string, true> the registers that any function may get a value in
---@field result? string

local FIRST_ON_STACK = { [machines.I386] = 28, [machines.X86_64] = 8, [machines.ARM64] = 0 }

-- Compilers pass the arguments of a static function in these.
local PRIVATE_ARGUMENTS = { [machines.I386] = { "%ax", "%dx", "%cx" } }

local GO_ARGUMENTS = {
  [machines.X86_64] = { "%ax", "%bx", "%cx", "%di", "%si", "%r8", "%r9", "%r10", "%r11" },
  [machines.ARM64] = { "%x0", "%x1", "%x2", "%x3", "%x4", "%x5", "%x6", "%x7" },
}

---@param elf perf.Elf
---@param is_go? boolean the function in question is written in Go
---@return perf.record.Machine
function machines.of(elf, is_go)
  local about = elf:describe()
  local architecture = core.arch.find(about.machine)
  local arguments = (is_go and GO_ARGUMENTS[about.machine] or not is_go and architecture.arguments) or {}
  local passes_in = {}
  for _, register in ipairs(PRIVATE_ARGUMENTS[about.machine] or arguments) do passes_in[register] = true end
  return {
    number = about.machine, word_size = about.word_size, is_go = is_go or false,
    registers = architecture.registers or {}, arguments = arguments, passes_in = passes_in,
    first_on_stack = not is_go and FIRST_ON_STACK[about.machine] or nil, result = architecture.result,
  }
end

return machines
