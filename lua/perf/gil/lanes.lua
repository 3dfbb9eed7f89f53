-- A listener that draws on a timeline: a lane for each GIL with its owner, and one for each thread.
local memo = require "perf.models.memo"

-- In the owner's lane, one thread's holds are one turn if they are closer than this. Its own lane shows each.
local BRIEF_GAP = 100000

local function owner_name(gil)
  local name = ("GIL of %s %d"):format(gil.process.comm, gil.process.pid)
  return gil.number > 1 and ("%s, no. %d"):format(name, gil.number) or name
end

---@param timeline perf.Timeline
---@param lane_of? fun(thread: perf.gil.Thread): perf.Timeline.Lane where a thread goes, if not in a lane of its own
---@return perf.gil.Listener
return function(timeline, lane_of)
  local holding = timeline:style { name = "holds the GIL", color = "#2f7ed8", busy = true, detail = "function" }
  local bound = timeline:style { name = "may hold the GIL", color = "#9dbfe6", busy = true, detail = "function" }
  local waiting = timeline:style { name = "waits for the GIL", color = "#e0603a" }
  local handover = timeline:style { name = "hands the GIL over", color = "#e8b33c" }
  local owned = timeline:style { name = "GIL owner", color = "#7d62c9", busy = true, vary = true, detail = "held by" }

  local pinned = timeline:group { name = "GIL owner", pinned = true }
  local owners = memo(function(gil) return pinned:lane { name = owner_name(gil) } end)
  local groups = memo(function(process) return timeline:group { name = process.comm, pid = process.pid } end)
  local lanes = memo(lane_of or function(thread)
    return groups[thread.process]:lane { name = thread.comm, tid = thread.tid }
  end)

  -- In order of appearance, so that what is drawn last is numbered the same in every run.
  local threads, gils = {}, {}
  local function listed_in(list)
    return memo(function(key)
      list[#list + 1] = key
      return {}
    end)
  end

  -- A hold is drawn late, because its function is known only after it has ended.
  local undrawn = listed_in(threads)
  local function draw(thread, func)
    local hold = undrawn[thread]
    if hold.start then lanes[thread]:add(hold.start, hold.stop, hold.style, func) end
    hold.start = false
  end

  local turns = listed_in(gils)
  local function end_turn(gil)
    local turn = turns[gil]
    local lane = lanes[turn.thread]
    if lane then owners[gil]:add(turn.start, turn.stop, owned, lane.parent or lane) end
  end

  local listener = {}

  function listener.hold(thread, start, stop, about)
    draw(thread)
    local hold = undrawn[thread]
    hold.start, hold.stop, hold.style = start, stop, about.quality == "bound" and bound or holding
    local turn = turns[thread.gil]
    if turn.thread ~= thread or start - turn.stop >= BRIEF_GAP then
      end_turn(thread.gil)
      turn.thread, turn.start = thread, start
    end
    turn.stop = stop
  end

  function listener.place(thread, place) draw(thread, place.func) end

  function listener.wait(thread, start, stop, contended)
    if contended then lanes[thread]:add(start, stop, waiting) end
  end

  function listener.handover(thread, start, stop) lanes[thread]:add(start, stop, handover) end

  function listener.lost(start, stop)
    if not lane_of then timeline:gap(start, stop, "events lost") end
  end

  -- Threads are named after they start.
  function listener.finish()
    for _, thread in ipairs(threads) do draw(thread) end
    for _, gil in ipairs(gils) do end_turn(gil) end
    for gil, lane in pairs(owners) do lane.name = owner_name(gil) end
    for process, group in pairs(groups) do group.name = process.comm end
    for thread, lane in pairs(lane_of and {} or lanes) do lane.name = thread.comm end
  end

  return listener
end
