local perf = require "perf"
local packets = require "perf.models.packets"

local options = perf.script {
  summary = "How long packets spend in each stage of sending and receiving",
  options = {
    { "--tx", help = "only transmitted packets" },
    { "--rx", help = "only received packets" },
    { "--dev", argument = "NAME", help = "only this device" },
    { "--each", help = "also list every packet" },
    packets.option,
  },
  events = packets.events,
  record = { optional_events = packets.detail_events, check = packets.check_target },
  applies = packets.applies(packets.events),
}
packets.check_scope()

local devices = perf.aggregate {
  "devices", "dev", "direction", columns = { { "packets", "count" }, { "bytes", "sum" } },
}
local stages = perf.aggregate {
  "stages", "dev", "direction", "stage", sort = { "dev", "direction" }, ascending = true,
  columns = {
    { "packets", "count" }, { "times", "histogram" },
    { "avg_us", merge = { mean = "times", scale = 1e-3 } },
    { "p50_us", merge = { percentile = 50, of = "times", scale = 1e-3 } },
    { "p99_us", merge = { percentile = 99, of = "times", scale = 1e-3 } },
    { "max_us", merge = { percentile = 100, of = "times", scale = 1e-3 } },
  },
}
local lists = { tx = {}, rx = {} }

local function observer(direction)
  return {
    device = options.dev,
    packet = function(packet)
      devices:add(packet.dev, direction, packet.len)
      if options.each then table.insert(lists[direction], packet) end
    end,
    stage = function(packet, stage) stages:add(packet.dev, direction, stage:match "^(.*)_ns$", packet[stage]) end,
  }
end

if options.tx or not options.rx then packets.follow_transmitted(observer "tx") end
if options.rx or not options.tx then packets.follow_received(observer "rx") end

local function list(report, key, rows, names)
  local columns = {}
  for name in ("time_ns dev len cpu " .. names):gmatch "%S+" do columns[#columns + 1] = { name } end
  report:table { key = key, rows = rows, columns = columns }
end

perf.on("report", function(report)
  report:headline { table = "devices", column = "packets" }
  report:headline { table = "stages", column = "p99_us", from = "max", title = "Slowest stage, p99", better = "lower" }
  if not options.each then return end
  list(report, "transmitted", lists.tx, "queue_ns free_ns fate")
  list(report, "received", lists.rx, "irq irq_ns softirq_ns deliver_ns fate comm")
end)
