-- Builds and records tests/data/stacks/workload.c, and reads folded stacks.
local support = require "support"

local workload = {}

workload.source = support.data "stacks/workload.c"

local built = {}

-- The path of the program, built with these compiler flags.
function workload.build(pending, flags)
  support.need(pending, "cc", "recording")
  if not built[flags] then
    built[flags] = support.scratch() .. "/app"
    local command = "cc -O1 -g -fno-builtin -pthread -Wl,--build-id -o %s %s %s"
    support.must(command:format(support.quote(built[flags]), support.quote(workload.source), flags))
  end
  return built[flags]
end

-- The path of a new recording. `how` may have cc (compiler flags), mode, record (perf's flags) and event.
function workload.record(pending, how)
  local program, folder = workload.build(pending, how.cc or ""), support.scratch()
  local command = "perf record -q -N -B --no-bpf-event -F 2000 -e %s %s -o perf.data -- %s %s"
  local event, record = how.event or "cpu-clock:u", how.record or "--call-graph dwarf"
  support.must(command:format(event, record, support.quote(program), how.mode or ""), folder)
  return folder .. "/perf.data"
end

-- Weights by stack from stackcollapse.lua, and its warnings.
function workload.folded(...)
  local result, weights = support.must { support.perfscript, "-s", "stackcollapse.lua", ... }, {}
  for stack, weight in result.stdout:gmatch "([^\n]*) (%d+)\n" do weights[stack] = tonumber(weight) end
  return weights, result.stderr
end

-- The weight of the stacks that match a Lua pattern.
function workload.weight(weights, pattern)
  local sum = 0
  for stack, weight in pairs(weights) do sum = sum + (stack:find(pattern or "") and weight or 0) end
  return sum
end

-- The number of the line of workload.c that has this comment.
function workload.line(comment)
  for number, line in ipairs(support.lines(support.read(workload.source))) do
    if line:find("/* " .. comment .. " */", 1, true) then return number end
  end
end

return workload
