-- Rows of counters, one for each combination of keys: what GROUP BY is to SQL.

---@class perf.Groups
---@field rows table[] in order of appearance
---@field package by string[]
---@field package keys string[]
---@field package zero table
---@field package index table
---@field package threads table<integer, table> by tid: its latest `pid` and `comm`, and their `rows` by key
local Groups = {}
Groups.__index = Groups

local function child(node, key)
  local new = {}
  node[key] = new
  return new
end

---The row for an event and a value of each of the groups' own keys.
---@param e table
---@return table
function Groups:row(e, ...)
  local node, by = self.index, self.by
  for i = 1, #by do
    local key = e[by[i]] or false
    node = node[key] or child(node, key)
  end
  for i = 1, #self.keys do
    local key = select(i, ...) or false
    node = node[key] or child(node, key)
  end
  if next(node) == nil then
    for key, value in pairs(self.zero) do node[key] = value end
    for _, key in ipairs(by) do node[key] = e[key] end
    for i, key in ipairs(self.keys) do node[key] = select(i, ...) end
    self.rows[#self.rows + 1] = node
  end
  return node
end

---A quicker `row` that needs no `e`, for groups by pid, tid or comm with at most two keys of their own.
---@param is_wanted fun(thread: table): boolean
---@return fun(pid: integer?, tid: integer, comm: string, key: any, second: any): table|false false if not wanted
function Groups:finder(is_wanted)
  return function(pid, tid, comm, key, second)
    local thread = self.threads[tid]
    if not (thread and thread.comm == comm and thread.pid == pid) then
      thread = { pid = pid, tid = tid, comm = comm }
      self.threads[tid], thread.rows = thread, is_wanted(thread) and {}
    end
    local rows = thread.rows
    if second and rows then rows = rows[second] or child(rows, second) end
    local row = rows and rows[key or false] ---@type table|false|nil
    if row == nil then
      row = self:row(thread, key, second)
      rows[key or false] = row
    end
    return row
  end
end

function Groups:reset()
  self.rows, self.index, self.threads = {}, {}, {}
end

---A copy of the rows, each changed by `finish`.
---@param finish fun(row: table)
---@return table[]
function Groups:map(finish)
  local rows = {}
  for i, row in ipairs(self.rows) do
    rows[i] = {}
    for key, value in pairs(row) do rows[i][key] = value end
    finish(rows[i])
  end
  return rows
end

---A report's columns: the keys of the event, then these.
---@param others table[]
---@return table[]
function Groups:columns(others)
  local columns = {}
  for i, key in ipairs(self.by) do columns[i] = { key, merge = "key" } end
  return table.move(others, 1, #others, #columns + 1, columns)
end

---@param by string[] the keys that come from the event, such as "pid" and "comm"
---@param keys string[] the names of the keys that `row` is given
---@param zero table what a row starts as
---@return perf.Groups
return function(by, keys, zero)
  return setmetatable({ by = by, keys = keys, zero = zero, rows = {}, index = {}, threads = {} }, Groups)
end
