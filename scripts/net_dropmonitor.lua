local perf = require "perf"
local packets = require "perf.models.packets"

local EVENTS = { "skb:kfree_skb" }

perf.script {
  summary = "Where and why the kernel drops packets",
  options = { packets.option },
  events = EVENTS,
  record = { check = packets.check_target },
  applies = packets.applies(EVENTS),
}
packets.check_scope()

local drops = perf.aggregate {
  "drops", "location", "offset", "reason", title = "Dropped packets", columns = { { "drops", "count" } },
}
local reasons = require "perf.models.memo"(function(code)
  local name = symbol_str("skb__kfree_skb", "reason", code) -- luacheck: read globals symbol_str
  return name == "" and tostring(code) or name
end)

perf.on("skb:kfree_skb", function(e, f)
  local frame, has_reasons = e:frame_at(f.location), e.type.fields.reason -- since Linux 5.17
  drops:add(frame.symbol or ("0x%x"):format(f.location), frame.offset, has_reasons and reasons[f.reason])
end)

perf.on("report", function(report) report:headline { table = "drops", column = "drops", better = "lower" } end)
