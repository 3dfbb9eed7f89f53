local perf = require "perf"
local iomem = require "perf.models.iomem"

local function types_of(session)
  local types = {}
  for _, type in ipairs(session.events) do types[#types + 1] = type.has.phys_addr and type or nil end
  return types
end

local options = perf.script {
  summary = "Count samples by the kind of physical memory that they touched",
  options = { { "--iomem", argument = "FILE", help = "a copy of the recorded machine's /proc/iomem" } },
  events = { "cpu/mem-loads/P" },
  record = { data = true, phys_data = true },
  applies = function(session) return types_of(session)[1] and iomem.of_host(session.header.hostname) ~= nil end,
}

local counts = perf.aggregate {
  "memory", "event", "memory", "region", title = "Samples by physical memory",
  columns = { { "samples", "count" }, { "samples_pct", title = "share", merge = { share = "samples" } } },
}
local memory

local function count(e)
  local address = e.phys_addr
  local outer = address ~= 0 and iomem.find(memory, address) or nil -- 0 is a page that was not present
  local inner = outer and iomem.find(outer, address)
  counts:add(e.name, outer and outer.name, inner and inner.name)
end

perf.on("begin", function(session)
  local types = types_of(session)
  if not types[1] then perf.fail "no event has physical addresses: record with -d --phys-data" end
  local problem
  if options.iomem then
    memory, problem = iomem.read(options.iomem)
  else
    memory, problem = iomem.of_host(session.header.hostname)
  end
  if not memory then perf.fail(problem .. "; --iomem takes a copy of the recorded machine's /proc/iomem") end
  for _, type in ipairs(types) do perf.on(type, count) end
end)

perf.on("report", function(report) report:headline { table = "memory", column = "samples" } end)
