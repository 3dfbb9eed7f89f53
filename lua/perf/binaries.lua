-- Where the names of a recording's binaries came from, what would give more, and taking them along.
local core = require "perf.core"
local perf = require "perf"

local binaries = {}

---@class perf.Attempt
---@field role "code"|"debug"|"dwz"|"dwp"|"kallsyms"|"map"|"jitdump"
---@field path string
---@field refusal? string why the file was of no use; nil if it was used
---@field symfs_path? string where under `--symfs` a file that was used would be found
---@field device integer with `inode`, which file that was
---@field inode integer

---@class perf.Binary
---@field path string as in `e.dso`
---@field kind "file"|"vdso"|"jit"|"kernel"|"module"|"bpf"|"python"|"other"
---@field build_id? string as recorded
---@field names? "symtab"|"dynsym"|"minidebuginfo"|"gopclntab"|"kallsyms"|"jit"|"record"
---@field lines boolean whether it has source lines
---@field problem? string its warning
---@field attempts perf.Attempt[] every place that was looked at, in order

---The binaries that the session has been asked to name addresses in.
---@type fun(session: perf.Session): perf.Binary[]
binaries.of = core.binaries.list

---@param binary perf.Binary
---@param ... string roles, the most wanted first
---@return string? path of the file that was used
local function used(binary, ...)
  for _, role in ipairs { ... } do
    for _, attempt in ipairs(binary.attempts) do
      if attempt.role == role and not attempt.refusal then return attempt.path end
    end
  end
end

---The file that gave a binary its names.
---@param binary perf.Binary
---@return string?
function binaries.source(binary)
  return binary.names and used(binary, "kallsyms", "jitdump", "map", "debug", "code")
end

local BRING = "run `perfscript -s symbols --bundle DIR` where it was recorded, and pass --symfs DIR"
local KERNEL = "pass --kallsyms with a copy of /proc/kallsyms that root made on the recorded boot, or --vmlinux"
local WHEN_NAMELESS = {
  vdso = BRING,
  kernel = KERNEL,
  module = "pass --kallsyms with a copy of /proc/kallsyms that root made on the recorded boot",
  jit = "record again with the runtime's perf support on: node --perf-basic-prof, python -X perf, "
    .. "java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit or DOTNET_PerfMapEnabled=1",
}

---What to install or record again so that a binary gets all its names and lines; nil if nothing would help.
---@param binary perf.Binary
---@return string?
function binaries.advice(binary)
  if binary.kind ~= "file" then return not binary.names and WHEN_NAMELESS[binary.kind] or nil end
  if binary.names == "record" then return nil end
  if not used(binary, "code", "debug") then
    return binary.problem and "the file has changed: record again, or put the recorded one under --symfs"
      or "the file is not here: " .. BRING
  end
  for _, attempt in ipairs(binary.attempts) do
    if attempt.role == "dwp" and attempt.refusal then
      return ("%s has its inlined functions, but %s: upgrade elfutils, or keep the .dwo files")
        :format(attempt.path, attempt.refusal)
    end
  end
  if binary.lines then return nil end
  return ("for %s, install its debug package (-dbgsym, -dbg or -debuginfo), pass --debuginfod, or build it with -g")
    :format(binary.names == "symtab" and "lines and inlined functions" or "all its names")
end

local UNMAPPED = "[unknown]"
local WHEN_UNMAPPED = "no mapping holds these addresses. If frame pointers led to them, "
  .. "build with -fno-omit-frame-pointer or record with --call-graph dwarf"

---@class perf.BinaryUse
---@field binary string its path, or "[unknown]" for addresses that nothing was mapped at
---@field samples integer those that were taken in it
---@field stacks integer those that pass through it
---@field unnamed integer those with a frame in it that has no name
---@field advice? string

local function count_uses(tally, uses)
  for _, stack, count in tally:stacks() do
    local passed, missed = {}, {}
    for depth, frame in ipairs(stack) do
      local path = frame.dso or UNMAPPED
      local use = uses[path] or { binary = path, samples = 0, stacks = 0, unnamed = 0 }
      uses[path] = use
      if depth == 1 then use.samples = use.samples + count end
      if not passed[use] then use.stacks, passed[use] = use.stacks + count, true end
      if not (frame.symbol or missed[use]) then use.unnamed, missed[use] = use.unnamed + count, true end
    end
  end
  if uses[UNMAPPED] then uses[UNMAPPED].advice = WHEN_UNMAPPED end
end

---Follows the stacks of all the samples in the script's recording. The result is filled in at their end.
---@return table<string, perf.BinaryUse> by path
function binaries.attach()
  local tally, uses = core.profiles.tally(), {}
  perf.on("begin", function(session) perf.on("sample", { "comm" }, tally:sampler(session, true, "binary")) end)
  perf.on("end", function() count_uses(tally, uses) end)
  return uses
end

-- A path from a recording must not lead out of the bundle.
local function confined(path)
  local parts = {}
  for part in path:gmatch "[^/]+" do
    if part == ".." then
      if not table.remove(parts) then return nil end
    else
      parts[#parts + 1] = part ~= "." and part or nil
    end
  end
  return table.concat(parts, "/")
end

---Copies the files that the binaries used into a folder for `--symfs`. It replaces no file that is there,
---and a copy is private unless every user can read the original.
---@param list perf.Binary[]
---@param folder string
---@return integer count of the files
---@return string[] failures
function binaries.bundle(list, folder)
  local done, count, failures = {}, 0, {}
  for _, binary in ipairs(list) do
    for _, attempt in ipairs(binary.attempts) do
      local place = attempt.symfs_path and confined(attempt.symfs_path)
      if place and not done[place] then
        local ok, why = pcall(core.binaries.bundle_file, attempt, folder .. "/" .. place)
        if ok then count = count + 1 else failures[#failures + 1] = tostring(why) end
        done[place] = true
      end
    end
  end
  return count, failures
end

return binaries
