-- What the specs share: running the program as a user would, in scratch folders.
local json = require "dkjson"

local support = {}

local function first_line(command)
  local pipe <close> = assert(io.popen(command))
  return pipe:read "l"
end

support.root = first_line "pwd"
support.build = os.getenv "PERFSCRIPT_BUILD" or support.root .. "/build"
support.perfscript = support.build .. "/perfscript"

function support.quote(word)
  return "'" .. tostring(word):gsub("'", [['\'']]) .. "'"
end

function support.read(path)
  local file <close> = assert(io.open(path, "rb"))
  return file:read "a"
end

function support.write(path, content)
  local file <close> = assert(io.open(path, "wb"))
  assert(file:write(content))
  return path
end

function support.exists(path)
  local file <close> = io.open(path)
  return file ~= nil
end

-- A file of tests/data.
function support.data(name)
  return support.root .. "/tests/data/" .. name
end

local scratch_root = setmetatable({ count = 0 }, {
  __gc = function(self)
    if self.path then os.execute("rm -rf " .. support.quote(self.path)) end
  end,
})

-- A new, empty folder that goes when the specs end.
function support.scratch()
  scratch_root.path = scratch_root.path or first_line "mktemp -d"
  scratch_root.count = scratch_root.count + 1
  local path = scratch_root.path .. "/" .. scratch_root.count
  assert(os.execute("mkdir " .. support.quote(path)))
  return path
end

-- What the specs record stays out of the user's own build-id cache.
local ENVIRONMENT = "DEBUGINFOD_URLS= PERF_BUILDID_DIR=" .. support.quote(support.scratch())

-- Runs a shell command, or a list of words, and returns { stdout, stderr, status }.
function support.sh(command, folder)
  if type(command) == "table" then
    local words = {}
    for i, word in ipairs(command) do words[i] = support.quote(word) end
    command = table.concat(words, " ")
  end
  local errors = os.tmpname()
  local pipe = assert(io.popen(("cd %s && %s timeout -k 5 120 sh -c %s </dev/null 2>%s"):format(
    support.quote(folder or "."), ENVIRONMENT, support.quote(command), errors)))
  local result = { stdout = pipe:read "a" }
  result.status = select(3, pipe:close())
  result.stderr = support.read(errors)
  os.remove(errors)
  return result
end

-- The same for a command that must succeed.
function support.must(command, folder)
  local result = support.sh(command, folder)
  assert(result.status == 0, ("exit status %d: %s"):format(result.status, result.stderr))
  return result
end

-- Runs perfscript with these words.
function support.run(...)
  return support.sh { support.perfscript, ... }
end

-- The output of a perfscript run that must succeed.
function support.output(...)
  return support.must({ support.perfscript, ... }).stdout
end

-- The report of a script, decoded.
function support.report(script, ...)
  return assert(json.decode(support.output("-s", script, "--format", "json", ...)))
end

-- A script file with this code, in which `perf` is already loaded.
function support.script(code)
  return support.write(support.scratch() .. "/case.lua", 'local perf = require "perf" ' .. code)
end

-- What this code prints when it is run as a script with these words.
function support.lua(code, ...)
  return support.output("-s", support.script(code), ...)
end

-- Code with which a script signals itself. Its own thread takes the signal, once popen no longer blocks that:
-- another thread might do so too late.
function support.signal(name)
  return (' io.popen("read _; kill -%s " .. io.open "/proc/thread-self/stat":read "n", "w"):close() '):format(name)
end

function support.lines(text)
  local lines = {}
  for line in text:gmatch "([^\n]*)\n" do lines[#lines + 1] = line end
  return lines
end

-- The runtime that a build with ASan or TSan needs loaded first; else "".
support.sanitizer = support.sh({ "ldd", support.perfscript }).stdout:match "=> (%S*/lib[at]san%S*)" or ""

local function lacks(need)
  if need == "no sanitizer" then
    return support.sanitizer ~= ""
  elseif need == "recording" then
    return support.sh("perf record -q -N -e cpu-clock:u -o perf.data true", support.scratch()).status ~= 0
  elseif need == "tracepoints" then
    return support.sh("perf record -q -N -e sched:sched_switch -o perf.data true", support.scratch()).status ~= 0
  end
  return support.sh("command -v " .. need).status ~= 0
end

local lacking = {}

-- Skips the running spec, with the reason, unless each need is met. A need is a program's name,
-- "recording", "tracepoints" or "no sanitizer". `pending` is busted's.
function support.need(pending, ...)
  for _, need in ipairs { ... } do
    if lacking[need] == nil then lacking[need] = lacks(need) end
    if lacking[need] then pending("needs " .. need .. ", which this user or machine lacks") end
  end
end

return support
