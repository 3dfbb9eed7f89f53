-- What the specs of the recorder share.
local support = require "support"

local recording = {}

local built = {}

local function compile(name, ...)
  if not built[name] then
    built[name] = support.scratch() .. "/" .. name
    support.must { "cc", "-O1", "-fno-omit-frame-pointer", "-pthread", "-Wl,--build-id", "-o", built[name],
      support.data("record/" .. name .. ".c"), ... }
  end
  return built[name]
end

function recording.workload()
  return compile "workload"
end

function recording.family()
  return compile "family"
end

-- The file offset of a function, as text.
function recording.offset(program, name)
  return support.must { "objdump", "-dF", program }.stdout:match("<" .. name .. "> %(File Offset: (0x%x+)%):")
end

-- Runs shell commands in a new folder, or the one given, with `perfscript` and `workload` on the PATH. There,
-- `refusing CONDITIONS COMMAND...` injects errors (see tests/data/record/refuse.c) and logs the calls to ./calls;
-- `start MODE N` starts a workload that sleeps, as $target; and `await COMMAND...` waits for a command to succeed.
function recording.sh(commands, folder)
  folder = folder or support.scratch()
  local result = support.sh(([[
    PATH=%s:%s:$PATH
    refusing() { (
      export REFUSE="$1" CALLS=calls LD_PRELOAD=%s ASAN_OPTIONS=verify_asan_link_order=0:$ASAN_OPTIONS
      shift; exec "$@"
    ) }
    start() { target=$(workload "$@" &); trap 'kill $target' EXIT; }
    await() { for _ in $(seq 1200); do "$@" && return; sleep 0.05; done; echo "never: $*" >&2; exit 99; }
    %s]]):format(support.quote(support.build), support.quote(recording.workload():match "(.*)/"),
    support.quote(compile("refuse", "-shared", "-fPIC", "-ldl")), commands), folder)
  result.folder, result.data = folder, folder .. "/perf.data"
  return result
end

function recording.must(commands, folder)
  local result = recording.sh(commands, folder)
  assert(result.status == 0, ("exit status %d: %s"):format(result.status, result.stderr))
  return result
end

-- How many samples of a recording give each value of a Lua expression of e and f.
function recording.tally(path, expression)
  local counts = {}
  local printed = support.lua(('perf.on("sample", function(e, f) print(%s) end)'):format(expression), path)
  for _, line in ipairs(support.lines(printed)) do
    counts[line] = (counts[line] or 0) + 1
  end
  return counts
end

-- The values of a Lua expression of each event type t, a line for each.
function recording.types(path, expression)
  return support.lines(support.lua(
    ('perf.on("begin", function(s) for _, t in ipairs(s.events) do print(%s) end end)'):format(expression), path))
end

-- A script that probes the workload's probed(), and prints the number of calls and the sums of arguments and results.
function recording.probing_script()
  local offset = recording.offset(recording.workload(), "probed")
  local is_arm = support.must("uname -m").stdout:find "aarch64"
  return support.script(([[
    perf.script { record = { probes = function(target)
      local path = target.command[1]:find "/" and target.command[1] or %q
      return {
        { name = "probed", path = path, offset = %s, arguments = "value=%s:s64" },
        { name = "probed__return", path = path, offset = %s, returns = true, arguments = "value=$retval:s64" },
      }
    end } }
    local calls, arguments, results = 0, 0, 0
    perf.on("perfscript:probed", function(_, f) calls, arguments = calls + 1, arguments + f.value end)
    perf.on("perfscript:probed__return", function(_, f) results = results + f.value end)
    perf.on("end", function() print("probed", calls, arguments, results) end)]]):format(recording.workload(),
    offset, is_arm and "%x0" or "%di", offset))
end

return recording
