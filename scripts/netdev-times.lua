local perf = require "perf"
local packets = require "perf.models.packets"
local group_by = require "perf.models.group_by"

local options = perf.script {
  summary = "How long packets spend in each stage of sending and receiving",
  options = {
    { "--tx", help = "only transmitted packets" },
    { "--rx", help = "only received packets" },
    { "--dev", argument = "NAME", help = "only this device" },
    { "--each", help = "also list every packet" },
  },
  events = packets.events,
  record = { optional_events = packets.detail_events },
}

local devices = group_by({}, { "dev", "direction" }, { packets = 0, bytes = 0 })
local stages = group_by({}, { "dev", "direction", "stage" }, { packets = 0 })
local lists = { tx = {}, rx = {} }

local function observer(direction)
  return {
    device = options.dev,
    packet = function(packet)
      local row = devices:row(packet, packet.dev, direction)
      row.packets, row.bytes = row.packets + 1, row.bytes + packet.len
      if options.each then table.insert(lists[direction], packet) end
    end,
    stage = function(packet, stage)
      local row = stages:row(packet, packet.dev, direction, stage)
      row.packets, row.times = row.packets + 1, row.times or perf.histogram()
      row.times:add(packet[stage])
    end,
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
  local dev, direction, count = { "dev", merge = "key" }, { "direction", merge = "key" }, { "packets", merge = "sum" }
  report:table {
    key = "devices", rows = devices.rows, sort = "packets",
    columns = { dev, direction, count, { "bytes", merge = "sum" } },
  }
  report:table {
    key = "stages", sort = { "dev", "direction" }, ascending = true,
    rows = stages:map(function(row) row.stage = row.stage:gsub("_ns$", "") end),
    columns = {
      dev, direction, { "stage", merge = "key" }, count, { "times", merge = "histogram" },
      { "avg_us", merge = { mean = "times", scale = 1e-3 } },
      { "p50_us", merge = { percentile = 50, of = "times", scale = 1e-3 } },
      { "p99_us", merge = { percentile = 99, of = "times", scale = 1e-3 } },
      { "max_us", merge = { percentile = 100, of = "times", scale = 1e-3 } },
    },
  }
  if not options.each then return end
  list(report, "transmitted", lists.tx, "queue_ns free_ns fate")
  list(report, "received", lists.rx, "irq irq_ns softirq_ns deliver_ns fate comm")
end)
