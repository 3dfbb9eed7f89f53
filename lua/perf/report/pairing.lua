-- Says which row of a base stands for which row of a later report. From one run to the next, processes get other
-- IDs, and a program may get another name or path; none of that makes its rows new.
local json = require "perf.json"
local memory = require "perf.report.memory"
local natural_key = require "perf.report.natural_key"
local tables = require "perf.report.table"
local tasks = require "perf.report.tasks"

local pairing = {}

---@class perf.TaskColumn
---@field key string
---@field part "id"|"name"|"label"|"source"
---@field folded? boolean

---A process or thread, or several that a row relates.
---@class perf.Task
---@field values any[] One for each task column
---@field names string[]
---@field ids string As text that sorts in the order in which tasks start

---@param block perf.Table
---@return perf.TaskColumn[]
local function task_columns(block)
  local found = {}
  for _, column in ipairs(block.columns) do
    local part = column.merge == "key" and tasks.part(block, column)
    if part then found[#found + 1] = { key = column.key, part = part, folded = column.folded } end
  end
  return found
end

---@param list perf.TaskColumn[]
---@param values any[]
---@return perf.Task
local function new_task(list, values)
  local names, ids = {}, {}
  for i, column in ipairs(list) do
    local name, id = nil, tostring(values[i])
    if column.part == "name" then name, id = id, "" end
    if column.part == "label" then name, id = id:match "^(.-)%-([%d/-]+)$" end
    if column.part == "label" and not name then name, id = tostring(values[i]), "" end
    names[#names + 1], ids[i] = name, natural_key(id)
  end
  return { values = values, names = names, ids = table.concat(ids, "\1") }
end

---@param rows perf.Rows
---@param list perf.TaskColumn[]
---@return perf.Task[] all Each once
---@return perf.Task[] of_row
local function tasks_of(rows, list)
  local all, of_row, root = {}, {}, {}
  local function value_at(column, n)
    local value = rows:column(column.key)[n]
    return column.folded and type(value) == "string" and value:match "^[^;]*" or value
  end
  for n = 1, #rows do
    local node = root ---@type table
    for _, column in ipairs(list) do
      local value = value_at(column, n) or false ---@type any
      local child = node[value] or {}
      node[value], node = child, child
    end
    if not node[root] then
      local values = {}
      for i, column in ipairs(list) do values[i] = value_at(column, n) end
      all[#all + 1] = new_task(list, values)
      node[root] = all[#all]
    end
    of_row[n] = node[root]
  end
  return all, of_row
end

---Pairs the names that only one side has, wherever just one on each side has a certain stem.
---@param old table<string, true>
---@param new table<string, true>
---@param stems (fun(name: string): string)[] From the most telling to the least
---@return table<string, string> renames From old to new
local function pair_names(old, new, stems)
  local renames, is_paired = {}, {}
  local function by_stem(names, others, stem_of)
    local found = {}
    for name in pairs(names) do
      if not (others[name] or is_paired[name]) then found[stem_of(name)] = found[stem_of(name)] == nil and name end
    end
    return found
  end
  for _, stem_of in ipairs(stems) do
    local new_names = by_stem(new, old, stem_of)
    for stem, name in pairs(by_stem(old, new, stem_of)) do
      local partner = name and new_names[stem]
      if partner then renames[name], is_paired[name], is_paired[partner] = partner, true, true end
    end
  end
  return renames
end

local function file_name(path) return path:match "[^/]*$" end
local function without_digits(name) return (file_name(name):gsub("%d+", "")) end
local function any_name() return "" end
local function any_program(path) return (path:find "%.so" or path:find "^%[") and path or "" end

---The names of a report's tasks and the paths of its binaries, in the tables that another has too.
---@param report perf.Report
---@param other perf.Report
---@return table<string, true> names
---@return table<string, true> binaries
local function names_in(report, other)
  local names, binaries = {}, {}
  for key, block in pairs(report.tables) do
    local is_shared = other.tables[key]
    for _, task in ipairs(is_shared and tasks_of(block.rows, task_columns(block)) or {}) do
      for _, name in ipairs(task.names) do names[name] = true end
    end
    for _, column in ipairs(is_shared and block.columns or {}) do
      for _, path in pairs(column.binary and block.rows:column(column.key) or {}) do binaries[tostring(path)] = true end
    end
  end
  return names, binaries
end

---@class perf.Renames What the base's tasks and binaries are called in the later report, where that differs
---@field tasks table<string, string>
---@field binaries table<string, string>
---@field frames table<string, string> A frame without a symbol is called "[BINARY]"

---The one name that went and the one that came are taken for the same program, unless the recordings are of a whole
---machine, where programs come and go.
---@param report perf.Report
---@param base perf.Report
---@return perf.Renames
function pairing.renames(report, base)
  local old_names, old_binaries = names_in(base, report)
  local new_names, new_binaries = names_in(report, base)
  local is_of_one_program = not (old_names.swapper or new_names.swapper) or nil
  local renames = {
    tasks = pair_names(old_names, new_names, { without_digits, is_of_one_program and any_name }),
    binaries = pair_names(old_binaries, new_binaries, { file_name, without_digits, is_of_one_program and any_program }),
    frames = {},
  }
  for _, found in ipairs { renames.tasks, renames.binaries } do
    for old, new in pairs(found) do renames.frames["[" .. file_name(old) .. "]"] = "[" .. file_name(new) .. "]" end
  end
  return renames
end

---Tasks of one name are paired by their IDs where those agree, and otherwise in the order in which they started.
---@param old perf.Task[]
---@param new perf.Task[]
---@param renames table<string, string>
---@return table<perf.Task, perf.Task>
local function pair_tasks(old, new, renames)
  local function name_of(task)
    local names = {}
    for i, name in ipairs(task.names) do names[i] = renames[name] or name end
    return table.concat(names, "\0")
  end
  local function by_start(a, b) return a.ids > b.ids end
  local partners, is_taken, exact, waiting = {}, {}, {}, {}
  for _, task in ipairs(new) do exact[name_of(task) .. "\0" .. task.ids] = task end
  for _, task in ipairs(old) do
    partners[task] = exact[name_of(task) .. "\0" .. task.ids]
    is_taken[partners[task] or false] = true
  end
  table.sort(old, by_start)
  table.sort(new, by_start)
  for _, task in ipairs(new) do
    local queue = waiting[name_of(task)] or {}
    waiting[name_of(task)], queue[#queue + 1] = queue, not is_taken[task] and task or nil
  end
  for i = #old, 1, -1 do partners[old[i]] = partners[old[i]] or table.remove(waiting[name_of(old[i])] or {}) end
  return partners
end

---Gives the base's rows the names and IDs that their tasks and binaries have in the later table.
---@param block perf.Table
---@param base perf.Table
---@param renames perf.Renames
local function translate_keys(block, base, renames)
  local list = task_columns(block)
  local old, of_row = tasks_of(base.rows, list)
  local partners = pair_tasks(old, tasks_of(block.rows, list), renames.tasks)
  for _, key in ipairs(tables.keys(block, "key")) do
    local is_binary, values = assert(tables.column(block, key)).binary, base.rows:column(key)
    for n = 1, next(renames.frames) and #base.rows or 0 do
      local value = values[n]
      if type(value) == "string" then
        values[n] = is_binary and renames.binaries[value] or value:gsub("%[[^];]*%]", renames.frames)
      end
    end
  end
  for i, column in ipairs(list) do
    local values = base.rows:column(column.key)
    for n = 1, #base.rows do
      local partner = partners[of_row[n]]
      local callees = partner and column.folded and type(values[n]) == "string" and values[n]:match ";.*"
      if partner then values[n] = callees and tostring(partner.values[i]) .. callees or partner.values[i] end
    end
  end
end

---For each row of the base, its row in the later table. Rows that only the base has are added to that table.
---@param block perf.Table
---@param base perf.Table
---@param renames perf.Renames
---@return integer[]
function pairing.rows(block, base, renames)
  local keys, rows, row_of, targets, row = tables.keys(block, "key"), block.rows, {}, {}, {}
  local function identity(cells, n)
    for _, key in ipairs(keys) do row[key] = cells[key][n] end
    return json.encode(row, keys)
  end
  translate_keys(block, base, renames)
  memory.reclaim()
  for n = 1, #rows do row_of[identity(rows.cells, n)] = n end
  for n = 1, #base.rows do
    local wanted = identity(base.rows.cells, n)
    if not row_of[wanted] then
      rows.count = rows.count + 1
      row_of[wanted] = rows.count
      for _, key in ipairs(keys) do rows.cells[key][rows.count] = row[key] end
    end
    targets[n] = row_of[wanted]
  end
  return targets
end

return pairing
