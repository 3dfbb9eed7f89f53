-- A result of version 0.1 does not say which recording it is of. This finds where one may be of the same recording as
-- a newer result, so that a merge does not count it twice.
local tables = require "perf.report.table"

local lookalikes = {}

---The total and the greatest value of a report's first sum, which both versions work out alike.
---@param report perf.Report
---@return string
function lookalikes.fingerprint(report)
  for _, block in ipairs(report.blocks) do
    for _, key in ipairs(block.type == "table" and tables.keys(block, "sum") or {}) do
      local values, total, greatest = block.rows:column(key), 0.0, 0
      for n = 1, #block.rows do
        local value = type(values[n]) == "number" and values[n] or 0
        total, greatest = total + value, math.max(greatest, value)
      end
      if total ~= 0 then return ("%s.%s %.12g %.12g"):format(block.key, key, total, greatest) end
    end
  end
  return ""
end

---@param source perf.Source
---@return string
local function file_name(source)
  return source.path:match "[^/]*$"
end

---@param old perf.Source
---@param new perf.Source
---@return string? why they may be one recording
local function resemblance(old, new)
  local is_later = old.analysed_by and new.time and new.time > old.analysed_by
  if not (old.fingerprint and new.fingerprint) then
    return not is_later and file_name(old) == file_name(new) and "file name" or nil
  end
  -- A copy of a file is later than the file.
  if is_later and not new.time_is_files then return nil end
  return old.fingerprint ~= "" and old.fingerprint == new.fingerprint and "totals" or nil
end

---@class perf.Lookalikes
---@field package old perf.Source[]
---@field package new perf.Source[]
local Lookalikes = {}
Lookalikes.__index = Lookalikes

---@return perf.Lookalikes
function lookalikes.new()
  return setmetatable({ old = {}, new = {} }, Lookalikes)
end

---Raises a message without a position if one of a result's recordings may have been added before.
---@param list perf.Source[]
function Lookalikes:add(list)
  for _, source in ipairs(list) do
    local is_old = not source.selection
    for _, other in ipairs(is_old and self.new or self.old) do
      local old, new = is_old and source or other, is_old and other or source
      local alike = resemblance(old, new)
      if alike then
        error(("%s would count twice if it is the %s of a version 0.1 result, which has the same %s. Leave out one of "
          .. "the two, or make the old result again"):format(new.name, old.path, alike), 0)
      end
    end
  end
  for _, source in ipairs(list) do table.insert(source.selection and self.new or self.old, source) end
end

return lookalikes
