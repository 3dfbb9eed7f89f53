-- Skips the running spec unless this user may set uprobes. `pending` is busted's.
local support = require "support"

return function(pending)
  support.need(pending, "tracepoints")
  if support.sh("test -w /sys/kernel/tracing/uprobe_events").status ~= 0 then pending "needs root, for uprobes" end
end
