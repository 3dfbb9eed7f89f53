-- The head of a pipe, in this machine's byte order.
local encode = require "perf.format.encoder" "="

return {
  pipe_head = function(events) return encode:pipe_head(events) end,
  feature_records = function(events, features) return encode:feature_records(events, features) end,
}
