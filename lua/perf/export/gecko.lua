-- Writes samples in the Gecko format (version 24) that the Firefox Profiler loads. The format keeps each thread's
-- samples together, so they wait in a temporary file, and memory follows only the distinct stacks.
local core = require "perf.core"
local events = require "perf.profile.events"
local json = require "perf.json"
local memo = require "perf.models.memo"

local gecko = {}

local USUAL_INTERVAL_NS = 1000000
local BATCH = 8192 -- samples held in memory
local PIECE = "jj" -- before each piece in the file: where its thread's previous one is, and its length

local CATEGORIES = {
  { name = "Other", color = "grey", subcategories = { "Other" } },
  { name = "User", color = "yellow", subcategories = { "Other", "Inlined" } },
  { name = "Kernel", color = "orange", subcategories = { "Other", "Inlined" } },
  { name = "JIT", color = "green", subcategories = { "Other", "Inlined" } },
}

local function schema(...)
  local columns = {}
  for i, name in ipairs { ... } do columns[name] = i - 1 end
  return columns
end

local FRAME_SCHEMA = json.encode(schema("location", "relevantForJS", "innerWindowID", "implementation", "optimizations",
  "line", "column", "category", "subcategory"))
local MARKERS = { schema = schema("name", "startTime", "endTime", "phase", "category", "data"), data = {} }

-- As JSON. A frame's binary follows its name.
local function location_of(frame)
  if not frame then return '"[truncated]"' end
  local binary = frame.dso and frame.dso:match("[^/]*$"):gsub("[()]", "")
  return json.encode(binary and ("%s (in %s)"):format(frame.symbol or frame.name, binary) or frame.name)
end

-- A frame's row, after its number.
local function details_of(frame)
  local category = not (frame and frame.dso) and 0 or frame.kernel and 2 or frame.jit and 3 or 1
  return ("false,null,null,null,null,null,%d,%d]"):format(category, frame and frame.inlined and 1 or 0)
end

-- Each thread has tables of its own, but they have most in common. So they are joined from pieces of JSON, each made
-- once. The result writes the members frameTable, stringTable and stackTable of a call tree.
local function table_writer(out)
  local locations, details, pieces = memo(location_of), memo(details_of), {}
  local starts = memo(function(number) return (number == 1 and "[%d," or ",[%d,"):format(number - 1) end)
  return function(tree)
    local frames = tree:frames()
    for i = 1, #frames do pieces[2 * i - 1], pieces[2 * i] = starts[i], details[frames[i]] end
    out:write('"frameTable":{"schema":', FRAME_SCHEMA, ',"data":[', table.concat(pieces, "", 1, 2 * #frames))
    for i = 1, #frames do pieces[i] = locations[frames[i]] end
    out:write(']},"stringTable":[', table.concat(pieces, ",", 1, #frames))
    out:write '],"stackTable":{"schema":{"frame":0,"prefix":1},"data":['
    tree:write_nodes(out)
    out:write "]}"
  end
end

---The nanoseconds that the Firefox Profiler takes each sample to stand for.
---@param event perf.EventType?
---@return number
function gecko.interval(event) return event and events.interval(event) or USUAL_INTERVAL_NS end

---@class perf.Gecko
---@field private filter perf.core.StackFilter?
---@field private threads table[]
---@field private waiting table<table, table[]> samples by thread
---@field private waiting_count integer
---@field private slots table[] the tables of the waiting samples, which each batch uses again
---@field private spool file*?
---@field private spool_size integer
---@field private start integer? the time of the first sample
local Gecko = {}
Gecko.__index = Gecko

function Gecko:spill()
  self.spool = self.spool or assert(io.tmpfile())
  for thread, samples in pairs(self.waiting) do
    local text = json.encode(samples):sub(2, -2)
    assert(self.spool:write(PIECE:pack(thread.last_piece, #text), text))
    thread.last_piece, self.spool_size = self.spool_size, self.spool_size + PIECE:packsize() + #text
  end
  self.waiting, self.waiting_count = {}, 0
end

--- Starts a thread, and returns the handler of its samples.
---@param session perf.Session
---@param name string
---@param pid integer?
---@param tid integer?
---@return fun(time: integer, e: perf.Event?)
function Gecko:thread(session, name, pid, tid)
  local tree, filter, slots, latest = core.profiles.call_tree(), self.filter, self.slots, 0
  local thread = { name = name, pid = pid or 0, tid = tid or 0, tree = tree, last_piece = -1 }

  return function(time, e)
    local node = tree:add(session, filter, e)
    if not node then return end
    local samples, count = self.waiting[thread], self.waiting_count + 1
    if not samples then
      samples, self.start = {}, self.start or time
      if not thread.first then table.insert(self.threads, thread) end
      self.waiting[thread], thread.first = samples, thread.first or math.max(time - self.start, 0)
    end
    time = time - self.start
    if time > latest then latest = time end -- the format wants them in order, even those that came late
    local sample = slots[count]
    sample[1], sample[2] = node >= 0 and node or json.null, latest / 1e6
    samples[#samples + 1], self.waiting_count = sample, count
    if count == BATCH then self:spill() end
  end
end

function Gecko:write_samples(out, thread)
  local separator, starts, lengths, at = "", {}, {}, thread.last_piece
  while at >= 0 do
    assert(self.spool:seek("set", at))
    starts[#starts + 1] = at + PIECE:packsize()
    at, lengths[#starts] = PIECE:unpack(assert(self.spool:read(PIECE:packsize())))
  end
  for i = #starts, 1, -1 do
    assert(self.spool:seek("set", starts[i]))
    out:write(separator, assert(self.spool:read(lengths[i])))
    separator = ","
  end
  if self.waiting[thread] then out:write(separator, json.encode(self.waiting[thread]):sub(2, -2)) end
end

function Gecko:write_thread(out, thread, process_name, write_tables)
  local head = json.encode {
    name = thread.name,
    processName = process_name,
    processType = "default",
    pid = thread.pid,
    tid = thread.tid,
    registerTime = thread.first / 1e6,
    unregisterTime = json.null,
    markers = MARKERS,
  }
  out:write(head:sub(1, -2), ",")
  write_tables(thread.tree)
  out:write ',"samples":{"schema":{"stack":0,"time":1,"eventDelay":2},"data":['
  self:write_samples(out, thread)
  out:write "]}}"
end

---@param out file*
---@param session perf.Session
---@param event perf.EventType? the one that was sampled
function Gecko:write(out, session, event)
  local clock, process_names, write_tables = session.header.clock, {}, table_writer(out)
  local meta = {
    version = 24,
    product = event and event.name or "perf",
    interval = gecko.interval(event) / 1e6,
    startTime = clock and self.start and (clock.wall_ns + self.start - clock.clock_ns) / 1e6 or 0,
    shutdownTime = json.null,
    processType = 0,
    stackwalk = 1,
    presymbolicated = true,
    categories = CATEGORIES,
    markerSchema = {},
  }
  for _, thread in ipairs(self.threads) do
    if thread.pid == thread.tid or not process_names[thread.pid] then process_names[thread.pid] = thread.name end
  end
  out:write('{"meta":', json.encode(meta), ',"libs":[],"processes":[],"pausedRanges":[],"threads":[')
  for i, thread in ipairs(self.threads) do
    out:write(i > 1 and ",\n" or "\n")
    self:write_thread(out, thread, process_names[thread.pid], write_tables)
  end
  out:write "\n]}\n"
end

---@param filter perf.core.StackFilter?
---@return perf.Gecko
function gecko.new(filter)
  local slots = memo(function() return { 0, 0, 0 } end)
  local self = { filter = filter, threads = {}, waiting = {}, waiting_count = 0, slots = slots, spool_size = 0 }
  return setmetatable(self, Gecko)
end

return gecko
