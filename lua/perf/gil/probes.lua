-- Chooses the uprobes that measure the GIL of one interpreter exactly, for --exact and for perf itself.
--
-- From 3.7 those are the three in libc. Optimized builds inline and clone drop_gil where no symbol shows it, but every
-- copy signals the GIL's condition variable, and the GIL's record of its last holder leads from there to the function.
local core = require "perf.core"
local perf = require "perf"
local interpreter = require "perf.gil.interpreter"
local machines = require "perf.record.probes.machines"

local MACHINES = { [machines.X86_64] = true, [machines.ARM64] = true }
local LIBC_NAMES = { "^libpthread", "^libc[.-]", "^ld%-musl" }

-- Members of the GIL, relative to its `cond`.
local INTERVAL, LAST_HOLDER, LOCKED = -32, -24, -16

-- Builds are told apart by a function that each was the first to export. `code` is the path from a thread state to the
-- running code object, `func` and `file` are members of that, and `text` is where an ASCII string keeps its bytes.
local BUILDS = {
  -- Free-threaded from 3.14, a frame's pointer to its code has the lowest bit set.
  { exports = "PyUnicodeWriter_Create", free_threaded = true, code = { 72, 0 }, func = 143, file = 127, text = 56 },
  { exports = "PyLong_AsInt", free_threaded = true, code = { 72, 0 }, func = 144, file = 128, text = 56 }, -- 3.13
  { exports = "PyLong_AsInt", code = { 72, 0 }, func = 128, file = 112, text = 40 }, -- 3.13
  { exports = "PyErr_GetRaisedException", code = { 56, 0, 0 }, func = 128, file = 112, text = 40 }, -- 3.12
  { exports = "PyFrame_GetLasti", code = { 56, 8, 32 }, func = 128, file = 112, text = 48 }, -- 3.11
  { exports = "PyConfig_Read", code = { 24, 32 }, func = 112, file = 104, text = 48 }, -- 3.8
  { exports = "PyContext_New", code = { 24, 32 }, func = 104, file = 96, text = 48 }, -- 3.7
}

-- A binary with the file offsets of its functions by name. Of a name's versions, programs use the default one.
local function load(file)
  local elf <close> = core.elf.open(file.path)
  local binary = { path = file.path, machine = elf and elf:describe().machine, offsets = {} }
  for _, found in ipairs(elf and elf:functions "*" or {}) do
    if not (found.is_old_version and binary.offsets[found.symbol]) then binary.offsets[found.symbol] = found.offset end
  end
  return binary
end

-- The first binary that defines a function, among those named like each pattern in turn and then the program itself.
local function definer(files, name, ...)
  for _, pattern in ipairs { ... } do
    for _, file in ipairs(files) do
      local binary = file.name:find(pattern) and load(file)
      if binary and binary.offsets[name] then return binary end
    end
  end
  local program = files[1] and load(files[1])
  return program and program.offsets[name] and program
end

local function probe(name, binary, symbol, arguments)
  return { name = name, path = binary.path, offset = binary.offsets[symbol], arguments = arguments, returns = false }
end

local function fetch(from, ...)
  for _, offset in ipairs { ... } do from = ("%+d(%s)"):format(offset, from) end
  return from
end

local function name_arguments(build, cond)
  local code = fetch(cond, LAST_HOLDER, table.unpack(build.code))
  local func, file = fetch(code, build.func, build.text), fetch(code, build.file, build.text)
  return (" func=%s:string file=%s:string"):format(func, file)
end

local function libc_probes(files, build)
  local libc = definer(files, "pthread_cond_signal", table.unpack(LIBC_NAMES))
  if not libc then perf.fail "cannot find pthread_cond_signal in the target, so there is nowhere to put GIL probes" end
  local arch = core.arch.find(libc.machine)
  if not MACHINES[libc.machine] then perf.fail "GIL probes are chosen only for 64-bit x86 and Arm programs" end
  local first, second = table.unpack(arch.arguments)
  local cond = ("cond=%s:x64"):format(first)
  local interval = (" interval=%s:u64"):format(fetch(first, INTERVAL))
  local lock = (" mutex=%s:x64 locked=%s:s32"):format(second, fetch(first, LOCKED))
  local names = build and name_arguments(build, first) or ""
  local signal = build and build.free_threaded and "cond_signal_free_threaded" or "cond_signal"
  return {
    probe(signal, libc, "pthread_cond_signal", cond .. interval .. names),
    probe("cond_timedwait", libc, "pthread_cond_timedwait", cond .. interval .. lock .. names),
    probe("cond_wait", libc, "pthread_cond_wait", cond),
  }
end

-- Before 3.7 the GIL's variables lie wherever the linker put them, so only its own functions identify it.
local function interpreter_probes(python)
  local probes = {}
  for _, name in ipairs { "take_gil", "drop_gil" } do
    if not python.offsets[name] then
      perf.fail(("%s is older than Python 3.7 and has no %s, so its GIL cannot be measured"):format(python.path, name))
    end
    local exit = probe(name .. "__return", python, name)
    exit.returns = true
    table.insert(probes, probe(name, python, name))
    table.insert(probes, exit)
  end
  return probes
end

-- A Python that is not known yet most likely uses the C library that we do.
local function files_of(target)
  if target.pid then return interpreter.of_process(target.pid) end
  return target.command and interpreter.of_command(target.command) or interpreter.of_process "self"
end

---@param target { command: string[]?, pid: integer?, all: boolean? }
---@return { name: string, path: string, offset: integer, returns: boolean, arguments: string? }[]
return function(target)
  local files = files_of(target) or {}
  local python = definer(files, "PyEval_SaveThread", "^libpython")
  if not python then -- yet: it may start one
    local has_libc = not target.pid or definer(files, "pthread_cond_signal", table.unpack(LIBC_NAMES))
    return has_libc and libc_probes(files) or {}
  end
  local free_threaded = python.offsets._Py_DecRefShared and true
  for _, build in ipairs(BUILDS) do
    if python.offsets[build.exports] and build.free_threaded == free_threaded then return libc_probes(files, build) end
  end
  return interpreter_probes(python)
end
