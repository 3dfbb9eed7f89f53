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
local UPVALUE_SIZE = 3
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
  local flow = opcode.flow
  local successors = flow == "skips" and { after, after + 1 }
    or flow == "jumps" and { after + (word >> 7) - JUMP_BIAS }
    or flow == "forward" and { after, after + bx, after + bx + 1 }
    or flow == "back" and { after, after - bx }
    or flow == "returns" and {}
    or { after }
  return {
    opcode = opcode, a = word >> 7 & 0xff, b = word >> 16 & 0xff, c = word >> 24, c_is_constant = word & 0x8000 ~= 0,
    next = successors,
  }
end

---@class perf.Prototype
---@field code perf.Instruction[]
---@field strings table<integer, string> those of its constants that are, by their number
---@field upvalues table<integer, string> their names, by their number
---@field inner perf.Prototype[] the functions that are defined in it

---@class perf.Dump
---@field bytes string
---@field at integer
local Dump = {}
Dump.__index = Dump

---@param format string
function Dump:take(format)
  local value
  value, self.at = string.unpack(format, self.bytes, self.at)
  return value
end

---@return integer
function Dump:size()
  local value = 0
  repeat
    local byte = self:take "B"
    value = value << 7 | byte & 0x7f
  until byte >= 0x80
  return value
end

---@return string?
function Dump:string()
  local size = self:size()
  return size > 0 and self:take("c" .. size - 1) or nil
end

---@param prototype perf.Prototype
function Dump:debug_information(prototype)
  self:take("c" .. self:size()) -- each instruction's line
  for _ = 1, 2 * self:size() do self:size() end -- and absolute lines
  for _ = 1, self:size() do local _, _, _ = self:string(), self:size(), self:size() end -- the local variables
  for number = 0, self:size() - 1 do prototype.upvalues[number] = self:string() end
end

---@return perf.Prototype
function Dump:prototype()
  local prototype = { code = {}, strings = {}, upvalues = {}, inner = {} }
  local _, _, _ = self:string(), self:size(), self:size() -- the source's name, and its first and last line
  self:take "c3" -- the counts of parameters and registers, and whether it has varargs
  for position = 1, self:size() do prototype.code[position] = decode(self:take "=I4", position) end
  for number = 0, self:size() - 1 do
    local kind = self:take "B" & 0xf
    if kind == STRING_CONSTANT then prototype.strings[number] = self:string() end
    if kind == NUMBER_CONSTANT then self:take "c8" end
  end
  self:take("c" .. UPVALUE_SIZE * self:size())
  for i = 1, self:size() do prototype.inner[i] = self:prototype() end
  self:debug_information(prototype)
  return prototype
end

local prototypes = setmetatable({}, { __mode = "k" })

---@param action function
---@return perf.Prototype? prototype nil unless it is written in Lua
function bytecode.of(action)
  if not prototypes[action] and debug.getinfo(action, "S").what ~= "C" and string.packsize "jn" == 16 then
    prototypes[action] = setmetatable({ bytes = string.dump(action), at = HEADER_SIZE + 1 }, Dump):prototype()
  end
  return prototypes[action]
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
