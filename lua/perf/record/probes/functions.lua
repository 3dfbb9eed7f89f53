-- The places of probes at the entries and returns of functions.
local calls = require "perf.record.probes.calls"
local fields = require "perf.record.probes.fields"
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
    local is_wanted = each.is_exact == has_exact and not (each.is_old_version and has_current[each.name])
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

---@param elf perf.Elf
---@param found perf.ElfFunction
---@param wanted perf.record.ProbeSpec
---@param machine perf.record.Machine
---@return perf.record.Site
local function site_of(elf, found, wanted, machine)
  local site = { name = found.is_exact and wanted.name or found.name, offset = found.offset, fields = {} }
  site.returns = wanted.kind == "uretprobe"
  site.refusal = not found.offset and "the loader chooses among several versions of it; name those, such as *"
    .. found.name .. "_*" or site.returns and returns.danger(elf, found) or nil
  if site.refusal then return site end

  -- Reading DWARF takes time, and a list says all that is needed.
  local signature = (found.is_clone or not wanted.list) and elf:signature(found.address) or nil
  local has_own_convention = found.is_clone or found.name:find "%.abi0$" ~= nil
  site.fields = fields.of(
    site.returns and calls.result(machine, signature) or calls.arguments(machine, has_own_convention, signature),
    wanted.list)
  fields.add(site.fields, { name = "sp", fetch = "$stack", type = "x" .. machine.word_size * 8 })
  if machine.is_go and machine.number == machines.X86_64 then site.offset = after_stack_check(elf, found) end
  if signature and signature.is_also_inlined and not found.is_clone then
    site.caveat = "the compiler has also inlined it, and those calls are not seen"
  end
  return site
end

---@param elf perf.Elf
---@param wanted perf.record.ProbeSpec
---@return perf.record.Site[]
function functions.sites(elf, wanted)
  local sites, native = {}, machines.of(elf)
  local go = returns.is_go(elf) and machines.of(elf, true)
  for i, found in ipairs(matching(elf, wanted.name)) do
    sites[i] = site_of(elf, found, wanted, found.name:find(".", 1, true) and go or native)
  end
  return sites
end

---@param elf perf.Elf
---@return string[]
function functions.names(elf)
  local names = {}
  for i, each in ipairs(elf:functions "*") do names[i] = each.name end
  return names
end

return functions
