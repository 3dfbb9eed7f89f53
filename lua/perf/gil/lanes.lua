-- A listener that draws on a timeline: a lane for each GIL with its owner, and one for each thread.
local memo = require "perf.models.memo"

local function owner_name(gil)
  local name = ("GIL of %s %d"):format(gil.process.comm, gil.process.pid)
  return gil.number > 1 and ("%s, no. %d"):format(name, gil.number) or name
end

local function detail_of(place)
  if not place.func then return nil end
  local text = place.line and ("%s, line %d"):format(place.func, place.line) or place.func
  return { text = text, stack = type(place.stack) == "string" and place.stack or nil }
end

local function add_styles(timeline)
  local function hold(name, color, more)
    more.name, more.color, more.busy, more.detail = name, color, true, more.detail or "function"
    return timeline:style(more)
  end
  return {
    holding = hold("holds the GIL", "#2f7ed8", {}),
    stall = timeline:style { name = "stall", color = "#c2185b", mark = true, detail = "function" },
    bound = hold("may hold the GIL", "#9dbfe6", {}),
    brief = hold("holds the GIL briefly, many times", "#6aa5e3", { partial = true }),
    waiting = timeline:style { name = "waits for the GIL", color = "#e0603a", queue = true },
    brief_waits = timeline:style { name = "waits briefly, many times", color = "#eb9678", partial = true },
    handover = timeline:style { name = "hands the GIL over", color = "#e8b33c" },
    owned = hold("GIL owner", "#7d62c9", { vary = true, detail = "held by" }),
    maybe_owned = timeline:style { name = "may own the GIL", color = "#c9bfe8", faint = true, detail = "held by" },
    owned_briefly = hold("GIL owner, in brief holds", "#a794dc", { vary = true, detail = "held by", partial = true }),
  }
end

---@param timeline perf.Timeline
---@param lane_of? fun(thread: perf.gil.Thread): perf.Timeline.Lane where a thread goes, if not in a lane of its own
---@return perf.gil.Listener
return function(timeline, lane_of)
  local styles, details = add_styles(timeline), memo(detail_of)
  local pinned = timeline:group { name = "GIL owner", pinned = true }
  local owners = memo(function(gil) return pinned:lane { name = owner_name(gil) } end)
  local stalls = memo(function(gil) return owners[gil]:lane { name = "stalls" } end)
  local groups = memo(function(process) return timeline:group { name = process.comm, pid = process.pid } end)
  local lanes = memo(lane_of or function(thread)
    return groups[thread.process]:lane { name = thread.comm, tid = thread.tid }
  end)

  -- A hold is drawn late, because with probes its function can be known only after it has ended.
  local undrawn = memo(function() return {} end)
  local function draw(thread, place)
    local hold = undrawn[thread]
    if hold.start then lanes[thread]:add(hold.start, hold.stop, hold.style, details[place]) end
    hold.start = false
  end

  local function add_owner(thread, start, stop, style, held)
    local lane = lanes[thread]
    if lane then owners[thread.gil]:add(start, stop, style, lane.parent or lane, held) end
  end

  local listener = { place = draw }

  function listener.hold(thread, start, stop, about)
    draw(thread)
    local hold = undrawn[thread]
    hold.start, hold.stop = start, stop
    hold.style = about.quality == "bound" and styles.bound or styles.holding
    if about.is_stall then stalls[thread.gil]:add(start, stop, styles.stall, details[about.place]) end
    if about.place then draw(thread, about.place) end
    add_owner(thread, start, stop, about.quality == "bound" and styles.maybe_owned or styles.owned)
  end

  function listener.sums(thread, start, stop, sums)
    if sums.wait_ns > 0 then lanes[thread]:add(start, stop, styles.brief_waits, nil, sums.wait_ns) end
    if sums.hold_ns == 0 then return end
    lanes[thread]:add(start, stop, styles.brief, nil, sums.hold_ns)
    add_owner(thread, start, stop, styles.owned_briefly, sums.hold_ns)
  end

  function listener.wait(thread, start, stop, contended)
    if contended then lanes[thread]:add(start, stop, styles.waiting, owners[thread.gil]) end
  end

  function listener.handover(thread, start, stop) lanes[thread]:add(start, stop, styles.handover) end

  function listener.thread_end(thread) draw(thread) end

  function listener.lost(start, stop)
    if not lane_of then timeline:gap(start, stop, "events lost") end
  end

  -- Threads are named after they start.
  function listener.finish()
    for gil, lane in pairs(owners) do lane.name = owner_name(gil) end
    for process, group in pairs(groups) do group.name = process.comm end
    for thread, lane in pairs(lane_of and {} or lanes) do lane.name = thread.name or thread.comm end
  end

  return listener
end
