-- perf's dictionaries for a sample. Each is a table that works out a value when it is first read.
local core = require "perf.core"
local values = require "perf.runtime.values"

local dict = {}

-- The key under which a dictionary keeps its event.
local EVENT = {}
local DESCRIBED = core.events.described

---The metatable of dictionaries whose values come from `getters`, each a function of the event.
local function lazy(getters)
  local meta = { __tostring = DESCRIBED.__tostring }
  ---@param self table<any, any>
  function meta.__index(self, key)
    local get = getters[key]
    if not get then return nil end
    local value = get(self[EVENT])
    if type(value) == "table" then self[key] = value end
    return value
  end
  function meta.__pairs(self)
    local all = {}
    for key in pairs(getters) do all[key] = self[key] end
    for key, value in next, self do all[key] = value end
    all[EVENT] = nil
    return next, all
  end
  return meta
end

local function filled(list)
  local all = core.compat.callchain_entries(list[EVENT])
  list[EVENT] = nil
  return table.move(all, 1, #all, 1, setmetatable(list, DESCRIBED))
end

local CALLCHAIN = {
  __index = function(list, key) return filled(list)[key] end,
  __len = function(list) return #filled(list) end,
  __pairs = function(list) return next, filled(list) end,
  __tostring = DESCRIBED.__tostring,
}

---perf's `common_callchain`: an array of `{ip, dso, sym_off, sym = {name, start, end, binding}}`.
---@param e perf.Event
---@return table[]
function dict.callchain(e)
  return setmetatable({ [EVENT] = e }, CALLCHAIN)
end

local function key_or(key, default)
  return function(e) return e[key] or default end
end

local CPUMODES = { kernel = 1, user = 2, hypervisor = 3, ["guest-kernel"] = 4, ["guest-user"] = 5 }
local SOFTWARE, PAGE_FAULTS = 1, { [2] = true, [5] = true, [6] = true }
local NO_DATA_SOURCE = 0x5080021

---The frame of `addr`, where that is an address in a mapped file: for page faults.
local function addr_frame(e)
  local attr = e.type.attr
  if e.addr and attr.type == SOFTWARE and PAGE_FAULTS[attr.config] then return e:frame_at(e.addr) end
end

local function of_addr(key)
  return function(e) return (addr_frame(e) or {})[key] end
end

local function counts(e)
  local list = {}
  for i, count in ipairs(e.values or { { id = 0, value = 0 } }) do
    list[i] = { count.id or 0, count.value, count.lost }
  end
  return list
end

local SAMPLE_GETTERS = {
  pid = key_or("pid", -1),
  tid = key_or("tid", -1),
  cpu = key_or("cpu", -1),
  time = key_or("time", -1),
  id = key_or("id", -1),
  stream_id = key_or("stream_id", -1),
  ip = key_or("ip", 0),
  period = key_or("period", 0),
  addr = key_or("addr", 0),
  phys_addr = key_or("phys_addr", 0),
  weight = key_or("weight", 0),
  ins_lat = key_or("ins_lat", 0),
  transaction = key_or("transaction", 0),
  datasrc = key_or("data_src", NO_DATA_SOURCE),
  datasrc_decode = function(e) return core.text.data_source_text(e.data_src or NO_DATA_SOURCE) end,
  cpumode = function(e) return CPUMODES[e.cpumode] or 0 end,
  values = counts,
  time_enabled = function(e) return e.values and e.values.time_enabled end,
  time_running = function(e) return e.values and e.values.time_running end,
  addr_correlates_sym = function(e) return addr_frame(e) and true end,
  addr_dso = of_addr "dso",
  addr_symbol = of_addr "symbol",
  addr_symoff = of_addr "offset",
}
local SAMPLE = lazy(SAMPLE_GETTERS)

local function each_branch(convert)
  return function(e)
    local list = {}
    for i, branch in ipairs(e.branches or {}) do
      list[i] = convert(branch, e:frame_at(branch.from), e:frame_at(branch.to))
    end
    return list
  end
end

local brstack = each_branch(function(branch, from, to)
  return {
    from = branch.from, to = branch.to, cycles = branch.cycles,
    mispred = branch.mispred, predicted = branch.predicted, in_tx = branch.in_tx, abort = branch.abort,
    from_dsoname = from.dso or "[unknown]", to_dsoname = to.dso or "[unknown]",
  }
end)

local function symbol_and_offset(frame)
  return frame.symbol and ("%s+0x%x"):format(frame.symbol, frame.offset) or "[unknown]"
end

local brstacksym = each_branch(function(branch, from, to)
  return {
    from = symbol_and_offset(from), to = symbol_and_offset(to),
    pred = branch.mispred and "M" or branch.predicted and "P" or "-",
    in_tx = branch.in_tx and "X" or "-", abort = branch.abort and "A" or "-",
  }
end)

local function of_map(get)
  return function(e)
    local map = e.map
    return map and get(map)
  end
end

local PARAMETER_GETTERS = {
  ev_name = key_or "name",
  comm = key_or "comm",
  attr = function(e) return e.type.attr.bytes end,
  raw_buf = key_or("raw", ""),
  sample = function(e) return setmetatable({ [EVENT] = e }, SAMPLE) end,
  callchain = core.compat.callchain_entries,
  brstack = brstack,
  brstacksym = brstacksym,
  dso = key_or "dso",
  symbol = key_or "symbol",
  symoff = key_or "offset",
  dso_bid = of_map(function(map) return map.build_id or "" end),
  dso_map_start = of_map(function(map) return map.start end),
  dso_map_end = of_map(function(map) return map.start + map.size end),
  map_pgoff = of_map(function(map) return map.offset end),
  iregs = function(e) return core.text.register_text(e, false) end,
  uregs = function(e) return core.text.register_text(e, true) end,
}
local PARAMETERS = lazy(PARAMETER_GETTERS)

---perf's `param_dict`, which is also the last argument of a tracepoint's handler.
---@param e perf.Event
---@return table
function dict.parameters(e)
  return setmetatable({ [EVENT] = e }, PARAMETERS)
end

-- What the dispatch loop can fill in by itself.
local CHEAP_PARAMETERS = { ev_name = values.key "name", comm = values.key "comm" }
local CHEAP_OF_SAMPLE = { period = values.key("period", 0) }
for _, key in ipairs { "pid", "tid", "cpu", "time" } do CHEAP_OF_SAMPLE[key] = values.key(key, -1) end

---@param getters table<string, function>
---@param view perf.Event
---@return fun(key: string): any
local function reader(getters, view)
  return function(key) return getters[key] and getters[key](view) end
end

---A `param_dict` for a handler that only reads its keys, with nothing to build for each sample.
---@param usage perf.Usage
---@param session perf.Session
---@return perf.Value
function dict.refilled(usage, session)
  local view = core.events.view(session)
  local read = reader(PARAMETER_GETTERS, view)
  return values.refilled(usage, function(key, of_key)
    if key ~= "sample" or of_key.escapes then return CHEAP_PARAMETERS[key] end
    return values.refilled(of_key, function(name) return CHEAP_OF_SAMPLE[name] end, reader(SAMPLE_GETTERS, view))
  end, function(key)
    if key ~= "sample" then return read(key) end
    return PARAMETER_GETTERS.sample(core.dispatch.current_event(session)) -- it may be kept
  end)
end

return dict
