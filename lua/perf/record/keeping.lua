-- Where to keep what a recording's names need, so that they outlive the programs: see docs/symbols.md.
local failure = require "perf.runtime.failure"

local keeping = {}

local DEFAULT_CACHE_MB = 2000

---@class perf.record.Keeping
---@field uses_cache boolean
---@field is_standalone boolean
---@field cache_limit integer in bytes
---@field build_id_dir? string

---@param values table<string, any> the command line's
---@return perf.record.Keeping
function keeping.settings(values)
  local megabytes = os.getenv "PERFSCRIPT_CACHE_MB" or tostring(DEFAULT_CACHE_MB)
  if not megabytes:find "^%d+$" or #megabytes > 9 then failure.usage "$PERFSCRIPT_CACHE_MB takes a whole number" end
  return {
    uses_cache = not values.no_buildid_cache,
    is_standalone = values.standalone or false,
    cache_limit = tonumber(megabytes) * 1000000,
    build_id_dir = values.buildid_dir,
  }
end

return keeping
