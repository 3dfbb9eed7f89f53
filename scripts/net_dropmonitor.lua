local perf = require "perf"

perf.script { summary = "Where and why the kernel drops packets", events = { "skb:kfree_skb" } }

local drops = require "perf.models.group_by"({}, { "address", "code" }, { drops = 0 })

perf.on("skb:kfree_skb", function(e, f)
  local row = drops:row(e, f.location, e.type.fields.reason and f.reason) -- there are reasons since Linux 5.17
  row.drops, row.frame = row.drops + 1, row.frame or e:frame_at(row.address)
end)

perf.on("report", function(report)
  local symbol_str = require("perf.runtime.compat.helpers").symbol_str
  report:table {
    key = "drops", title = "Dropped packets", sort = "drops",
    rows = drops:map(function(row)
      local reason = row.code and symbol_str("skb__kfree_skb", "reason", row.code)
      row.reason = reason == "" and tostring(row.code) or reason
      row.location, row.offset = row.frame.symbol or ("0x%x"):format(row.address), row.frame.offset
    end),
    columns = {
      { "location", merge = "key" }, { "offset", merge = "key" }, { "reason", merge = "key" },
      { "drops", merge = "sum" },
    },
  }
end)
