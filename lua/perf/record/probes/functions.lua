-- The places of probes at the entries, returns and stores of functions.
local calls = require "perf.record.probes.calls"
local fields = require "perf.record.probes.fields"
local libc = require "perf.record.probes.libc"
local machines = require "perf.record.probes.machines"
local returns = require "perf.record.probes.returns"

local functions = {}

---Of several names for one address, the one that programmers write.
---@param a perf.ElfFunction
---@param b perf.ElfFunction
---@return boolean
local function is_plainer(a, b)
  if #a.name ~= #b.name then return #a.name < #b.name end
  return a.name < b.name
end

---Each address once. A function whose name looks like a glob, such as `operator*`, is meant alone.
---@param elf perf.Elf
---@param pattern string
---@return perf.ElfFunction[]
local function matching(elf, pattern)
  local all, has_exact, has_current = elf:functions(pattern), false, {}
  for _, each in ipairs(all) do
    has_exact = has_exact or each.is_exact
    has_current[each.name] = has_current[each.name] or not each.is_old_version
  end
  table.sort(all, function(a, b)
    if a.address ~= b.address then return a.address < b.address end
    return is_plainer(a, b)
  end)
  local chosen = {}
  for _, each in ipairs(all) do
    local is_superseded = each.is_old_version and has_current[each.name]
    local is_wanted = each.is_exact == has_exact and not is_superseded and not each.is_piece
    if is_wanted and each.address ~= (chosen[#chosen] or {}).address then chosen[#chosen + 1] = each end
  end
  return chosen
end

---A Go function starts by checking the size of its stack, and starts again if that had to grow. So the probe goes
---after the check, where the arguments are still in place.
---@param elf perf.Elf
---@param found perf.ElfFunction
---@return integer
local function after_stack_check(elf, found)
  local LONGEST_CHECK, COMPARE = 32, "\x3b\x66\x10" -- cmp with 0x10(%r14), the goroutine's limit
  local code = elf:read(found.offset, math.min(found.size, LONGEST_CHECK))
  local _, short_end = code:find(COMPARE .. "\x76.") -- jbe
  local _, long_end = code:find(COMPARE .. "\x0f\x86....")
  return found.offset + (short_end or long_end or 0)
end

---@param found perf.ElfFunction
---@param wanted perf.record.ProbeSpec
---@param machine perf.record.Machine
---@param signature? perf.Signature
---@return perf.record.Field[]
local function fields_of(found, wanted, machine, signature)
  local has_own_convention = found.is_clone or found.name:find "%.abi0$" ~= nil
  local operands = wanted.kind == "uretprobe" and calls.result(machine, signature)
    or calls.arguments(machine, has_own_convention, signature)
  local list = fields.of(operands, wanted.list)
  fields.add(list, { name = "sp", fetch = "$stack", type = "x" .. machine.word_size * 8 })
  return list
end

---DWARF takes time to read, so a list after the name is content with what the standards say. Those also cover the
---system calls that are written in assembly, whose DWARF says nothing.
---@param elf perf.Elf
---@param file perf.record.Binary
---@param found perf.ElfFunction
---@param has_list boolean
---@return perf.Signature?
local function signature_of(elf, file, found, has_list)
  local standard = libc.is_file(file.name) and not found.is_clone
    and libc.signature(found.symbol, elf:describe().word_size) or nil
  local stated = not (standard and has_list) and elf:signature(found.address) or nil
  return stated and (stated[1] or stated.result.kind ~= "void" and stated.result.kind ~= "other") and stated
    or standard or stated
end

---The instructions by which a function writes a word to where a pointer points.
---@param elf perf.Elf
---@param found perf.ElfFunction
---@param machine perf.record.Machine
---@return { offset: integer, fields: perf.record.Field[] }[]? places
---@return string? refusal
local function stores_of(elf, found, machine)
  local places = {}
  for i, store in ipairs(elf:stores(found.offset, found.size) or {}) do
    places[i] = { offset = found.offset + store.at, fields = {
      { name = "address", fetch = machine.registers[store.pointer], type = "x64" },
      { name = "value", fetch = machine.registers[store.value], type = "x64" },
    } }
  end
  if places[1] then return places end
  return nil, "no instruction was found in it that stores a word through a pointer"
end

---@param elf perf.Elf
---@param wanted perf.record.ProbeSpec
---@param file perf.record.Binary
---@param target perf.record.ProbeTarget
---@return perf.record.Site[]
function functions.sites(elf, wanted, file, target)
  local sites, native, way_out = {}, machines.of(elf), returns.of(elf, file, target)
  local go = returns.is_go(elf) and machines.of(elf, true)

  local function places_of(found, machine)
    if not found.offset then
      return nil, ("the loader chooses among several versions of it; name those, such as *%s_*"):format(found.name)
    end
    if wanted.kind == "uretprobe" then return way_out:places(found, wanted.nothrow) end
    if wanted.kind == "ustore" then return stores_of(elf, found, machine) end
    local checks_stack = machine.is_go and machine.number == machines.X86_64
    return { { offset = checks_stack and after_stack_check(elf, found) or found.offset } }
  end

  for _, found in ipairs(matching(elf, wanted.name)) do
    local name, machine = found.is_exact and wanted.name or found.name, found.name:find(".", 1, true) and go or native
    local places, refusal = places_of(found, machine)
    local signature = places and not places[1].fields and signature_of(elf, file, found, wanted.list ~= nil) or nil
    local is_inlined = signature and signature.is_also_inlined and not found.is_clone
    for _, place in ipairs(places or { {} }) do
      sites[#sites + 1] = {
        name = name, offset = place.offset, returns = place.returns, refusal = refusal,
        fields = place.fields or places and fields_of(found, wanted, machine, signature) or {},
        caveat = is_inlined and "the compiler has also inlined it, and those calls are not seen" or nil,
      }
    end
  end
  return sites
end

---@param elf perf.Elf
---@return string[]
function functions.names(elf)
  local names = {}
  for _, each in ipairs(elf:functions "*") do names[#names + 1] = not each.is_piece and each.name or nil end
  return names
end

return functions
