-- Reads a function's bytecode. The format is that of ldump.c and lopcodes.h, which all releases of Lua 5.4 share.
local bytecode = {}

---@class perf.Opcode
---@field name string
---@field reads table<string, true> the operands that name registers which it reads: "A", "B", "C"; "RK" for a C that
---may be a constant instead; "from A" for any number of them from A up
---@field sets_a boolean it always overwrites register A
---@field flow? "skips"|"jumps"|"forward"|"back"|"returns" if it may do other than go on to the next instruction

---@type table<integer, perf.Opcode>
local OPCODES = {}

---@param names string the next opcodes, in Lua's order
---@param traits { [integer]: string, sets_a: boolean?, flow: string? }
local function define(names, traits)
  local reads = {}
  for _, operand in ipairs(traits) do reads[operand] = true end
  for name in names:gmatch "%S+" do
    local number = OPCODES[0] and #OPCODES + 1 or 0
    OPCODES[number] = { name = name, reads = reads, sets_a = traits.sets_a or false, flow = traits.flow }
  end
end

define("MOVE", { "B", sets_a = true })
define("LOADI LOADF LOADK LOADKX LOADFALSE", { sets_a = true })
define("LFALSESKIP", { sets_a = true, flow = "skips" })
define("LOADTRUE LOADNIL GETUPVAL", { sets_a = true })
define("SETUPVAL", { "A" })
define("GETTABUP", { sets_a = true })
define("GETTABLE", { "B", "C", sets_a = true })
define("GETI GETFIELD", { "B", sets_a = true })
define("SETTABUP", { "RK" })
define("SETTABLE", { "A", "B", "RK" })
define("SETI SETFIELD", { "A", "RK" })
define("NEWTABLE", { sets_a = true })
define("SELF", { "B", "RK", sets_a = true })
define("ADDI ADDK SUBK MULK MODK POWK DIVK IDIVK BANDK BORK BXORK SHRI SHLI", { "B", sets_a = true })
define("ADD SUB MUL MOD POW DIV IDIV BAND BOR BXOR SHL SHR", { "B", "C", sets_a = true })
define("MMBIN MMBINI MMBINK", {}) -- their operands are those of the arithmetic before them
define("UNM BNOT NOT LEN", { "B", sets_a = true })
define("CONCAT", { "from A" })
define("CLOSE", {})
define("TBC", { "A" })
define("JMP", { flow = "jumps" })
define("EQ LT LE", { "A", "B", flow = "skips" })
define("EQK EQI LTI LEI GTI GEI TEST", { "A", flow = "skips" })
define("TESTSET", { "B", flow = "skips" })
define("CALL", { "from A" })
define("TAILCALL RETURN", { "from A", flow = "returns" })
define("RETURN0", { flow = "returns" })
define("RETURN1", { "A", flow = "returns" })
define("FORLOOP", { "from A", flow = "back" })
define("FORPREP TFORPREP", { "from A", flow = "forward" })
define("TFORCALL", { "from A" })
define("TFORLOOP", { "from A", flow = "back" })
define("SETLIST", { "from A" })
define("CLOSURE VARARG VARARGPREP EXTRAARG", {})

local HEADER_SIZE = 32 -- with the number of upvalues that follows it
local NUMBER_CONSTANT, STRING_CONSTANT = 3, 4
local JUMP_BIAS = (1 << 24) - 1

---@class perf.Instruction
---@field opcode perf.Opcode
---@field a integer
---@field b integer
---@field c integer
---@field c_is_constant boolean
---@field next integer[] the positions of the instructions that may run after it

---@param word integer
---@param position integer
---@return perf.Instruction
local function decode(word, position)
  local opcode, after, bx = OPCODES[word & 0x7f], position + 1, word >> 15
  local successors = {
    skips = { after, after + 1 },
    jumps = { after + (word >> 7) - JUMP_BIAS },
    forward = { after, after + bx, after + bx + 1 },
    back = { after, after - bx },
    returns = {},
  }
  return {
    opcode = opcode, a = word >> 7 & 0xff, b = word >> 16 & 0xff, c = word >> 24, c_is_constant = word & 0x8000 ~= 0,
    next = successors[opcode.flow] or { after },
  }
end

---@param action function written in Lua
---@return perf.Instruction[] code
---@return table<integer, string> strings those of its constants that are, by their number
function bytecode.of(action)
  local dump, at = string.dump(action, true), HEADER_SIZE + 1
  local function take(format)
    local value
    value, at = string.unpack(format, dump, at)
    return value
  end
  local function take_size()
    local value = 0
    repeat
      local byte = take "B"
      value = value << 7 | byte & 0x7f
    until byte >= 0x80
    return value
  end

  for _ = 1, 3 do take_size() end -- the source's name, and its first and last line
  take "c3" -- the counts of parameters and registers, and whether it has varargs
  local code, strings = {}, {}
  for position = 1, take_size() do code[position] = decode(take "=I4", position) end
  for number = 0, take_size() - 1 do
    local kind = take "B" & 0xf
    if kind == STRING_CONSTANT then
      strings[number] = take("c" .. take_size() - 1)
    elseif kind == NUMBER_CONSTANT then
      take "c8"
    end
  end
  return code, strings
end

---@param instruction perf.Instruction
---@param register integer
---@return boolean
function bytecode.may_read(instruction, register)
  local reads = instruction.opcode.reads
  local c_is_register = reads.C or reads.RK and not instruction.c_is_constant
  return reads.A and register == instruction.a or reads["from A"] and register >= instruction.a
    or reads.B and register == instruction.b or c_is_register and register == instruction.c or false
end

return bytecode
