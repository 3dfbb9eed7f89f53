-- The columns that the GIL's report and its live view share.
local columns = { TENTHS = "%.1f" }

---@param list table[]
---@param test fun(row: table): any
---@return boolean
function columns.any(list, test)
  for _, row in ipairs(list) do
    if test(row) then return true end
  end
  return false
end

---A column that is shown only if some row has a value for it.
---@param list table[]
---@param column table
---@return table
function columns.optional(list, column)
  column.hidden = not columns.any(list, function(row) return row[column[1]] ~= nil end)
  return column
end

---@param list table[]
---@return table
function columns.accuracy(list)
  local is_uniform = not columns.any(list, function(row) return row.accuracy ~= list[1].accuracy end)
  local is_plain = not list[1] or list[1].accuracy == "exact" or list[1].accuracy == "sampled"
  return { "accuracy", title = "hold is", hidden = is_uniform and is_plain }
end

---Those of a table of single holds.
---@param holds table[]
---@param are_stalls boolean
---@return table[]
function columns.of_holds(holds, are_stalls)
  local function hidden(key) return { key, hidden = true } end
  local function optional(key, title) return columns.optional(holds, { key, title = title }) end
  return {
    hidden "time_ns", { "at_ms", format = columns.TENTHS }, hidden "pid", { "tid" }, hidden "comm", hidden "name",
    { "label", title = "thread" }, { "duration_ms", title = "hold", format = columns.TENTHS }, columns.accuracy(holds),
    { "contended_ms", title = "stall", format = columns.TENTHS, hidden = not are_stalls },
    hidden "is_stall", hidden "is_open", { "waiters", hidden = are_stalls },
    { "blocking_ms", title = "others waited", format = columns.TENTHS },
    optional("off_cpu_pct", "off CPU"), hidden "preempted_pct", optional("call", "in"),
    hidden "func", hidden "file", hidden "line", hidden "stack", optional "cause",
    { "victims", title = "kept waiting", hidden = not are_stalls },
  }
end

return columns
