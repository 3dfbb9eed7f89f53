-- Writes samples to an SQLite database as they come. docs/exports.md describes the tables.
local json = require "perf.json"
local memo = require "perf.models.memo"
local sqlite = require "perf.sqlite"

local FORMAT_VERSION = 1

local ID = "id INTEGER PRIMARY KEY"
local TABLES = {
  { "recording", "key TEXT PRIMARY KEY", "value" },
  { "events", ID, "name TEXT", "fields_table TEXT" },
  { "threads", ID, "pid INTEGER", "tid INTEGER", "comm TEXT" },
  { "symbols", ID, "name TEXT", "dso TEXT", "kernel INTEGER" },
  { "call_paths", ID, "parent_id INTEGER REFERENCES call_paths", "symbol_id INTEGER REFERENCES symbols" },
  { "samples", ID, "event_id INTEGER REFERENCES events", "thread_id INTEGER REFERENCES threads", "time_ns INTEGER",
    "cpu INTEGER", "period INTEGER", "ip INTEGER", "call_path_id INTEGER REFERENCES call_paths" },
  { "memory_accesses", "sample_id INTEGER PRIMARY KEY REFERENCES samples", "addr INTEGER", "phys_addr INTEGER",
    "weight INTEGER", "data_src INTEGER" },
}

local VIEWS = [[
CREATE VIEW samples_view AS
  SELECT samples.id, events.name AS event, time_ns, cpu, pid, tid, comm, period, printf('0x%x', ip) AS ip,
    symbols.name AS symbol, dso, call_path_id
  FROM samples JOIN events ON events.id = event_id JOIN threads ON threads.id = thread_id
  LEFT JOIN call_paths ON call_paths.id = call_path_id LEFT JOIN symbols ON symbols.id = symbol_id;

CREATE VIEW stacks_view AS
  WITH RECURSIVE named AS (
    SELECT call_paths.id, parent_id, coalesce(name, '[unknown]') AS name
    FROM call_paths JOIN symbols ON symbols.id = symbol_id
  ), stacks(call_path_id, depth, stack) AS (
    SELECT id, 1, name FROM named WHERE parent_id IS NULL
    UNION ALL SELECT id, depth + 1, stack || ';' || name FROM named JOIN stacks ON parent_id = call_path_id
  ) SELECT * FROM stacks;

CREATE VIEW functions_view AS
  SELECT event, symbol, dso, count(*) AS samples, sum(period) AS period
  FROM samples_view GROUP BY event, symbol, dso ORDER BY period DESC;

CREATE VIEW threads_view AS
  SELECT event, pid, tid, comm, count(*) AS samples, sum(period) AS period,
    min(time_ns) AS first_ns, max(time_ns) AS last_ns
  FROM samples_view GROUP BY event, pid, tid, comm ORDER BY period DESC;

CREATE INDEX call_paths_by_parent ON call_paths (parent_id);
]]

-- Hands out names that SQLite takes to differ from one another and from its own. `taken` counts the uses of each.
local function namer(taken)
  return function(name)
    name = name:gsub("[^%w_]", "_"):gsub("^[Ss][Qq][Ll][Ii][Tt][Ee]_", "_%0")
    local free, stem = name, name:lower()
    while taken[free:lower()] do
      taken[stem] = taken[stem] + 1
      free = ("%s_%d"):format(name, taken[stem])
    end
    taken[free:lower()] = 1
    return free
  end
end

-- Makes the table of a tracepoint's fields, and returns the function that adds to it.
local function fields_writer(database, name, fields)
  local columns, names, arrays = { "sample_id INTEGER PRIMARY KEY REFERENCES samples" }, {}, {}
  local column_name, values = namer { sample_id = 1 }, {}
  for i, field in ipairs(fields) do
    names[i], arrays[i] = field.name, field.shape == "array"
    columns[i + 1] = sqlite.identifier(column_name(field.name)) .. (field.shape == "integer" and " INTEGER" or " TEXT")
  end
  local insert = sqlite.create_table(database, name, columns)
  return function(sample_id, f)
    for i = 1, #names do
      local value = f[names[i]]
      values[i] = arrays[i] and value and json.encode(value) or value
    end
    insert(sample_id, table.unpack(values, 1, #names))
  end
end

-- The ids of call paths, which share the rows of their callers.
local function call_path_ids(insert)
  local symbol_ids = memo(function(frame) return insert.symbols(nil, frame.symbol, frame.dso, frame.kernel) end)
  local step_ids = memo(function(step)
    return insert.call_paths(nil, step >> 32 ~= 0 and step >> 32 or nil, step & 0xffffffff)
  end)
  return memo(function(path)
    local frames, id = path:frames(), nil
    for i = #frames, 1, -1 do id = step_ids[(id or 0) << 32 | symbol_ids[frames[i]]] end
    return id
  end)
end

---@class perf.SampleDatabase
---@field add fun(e: table) a sample
---@field finish fun(session: table) commits and closes

---@param insert table<string, function>
---@return fun(pid: integer?, tid: integer?, comm: string): integer id of the row, which is inserted if it is new
local function thread_ids(insert)
  local ids = memo(function(pid)
    return memo(function(tid)
      return memo(function(comm) return insert.threads(nil, pid or nil, tid or nil, comm) end)
    end)
  end)
  return function(pid, tid, comm) return ids[pid or false][tid or false][comm] end
end

---@param path string of a file that is empty or not there
---@return perf.SampleDatabase
return function(path)
  local database, insert = sqlite.open(path), {}
  -- Nobody sees the file until it is whole, so there is nothing for a journal to protect.
  database:execute(("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA user_version = %d; BEGIN")
    :format(FORMAT_VERSION))
  for _, columns in ipairs(TABLES) do
    insert[columns[1]] = sqlite.create_table(database, columns[1], { table.unpack(columns, 2) })
  end

  local thread_id = thread_ids(insert)
  local path_ids, table_name = call_path_ids(insert), namer {}
  local events = memo(function(type)
    local name = type.fields[1] and table_name((type.name .. ":"):gsub(":", "__", 1):match "^[^:/]*")
    return {
      id = insert.events(nil, type.name, name),
      add_fields = name and fields_writer(database, name, type.fields),
      has_access = type.has.addr or type.has.phys_addr or type.has.weight or type.has.data_src,
    }
  end)

  -- `e` is only read, and never passed on, so that none has to be made.
  local function add(e)
    local event, thread = events[e.type], thread_id(e.pid, e.tid, e.comm)
    local id = insert.samples(nil, event.id, thread, e.time, e.cpu, e.period, e.ip, path_ids[e.callpath])
    if event.add_fields then event.add_fields(id, e.fields) end
    if event.has_access then insert.memory_accesses(id, e.addr, e.phys_addr, e.weight, e.data_src) end
  end

  local function finish(session)
    for _, type in ipairs(session.events) do local _ = events[type] end -- those without samples too
    for _, key in ipairs { "hostname", "os_release", "version", "arch", "cpus", "cpu_description" } do
      insert.recording(key, session.header[key])
    end
    insert.recording("lost", session:counts().lost)
    database:execute(VIEWS .. "COMMIT")
    database:close()
  end

  return { add = add, finish = finish }
end
