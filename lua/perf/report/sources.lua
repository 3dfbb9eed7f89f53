-- What a report knows of the recordings that it covers: what was recorded, where and when, and what was selected.
local core = require "perf.core"
local display = require "perf.report.render.display"
local files = require "perf.runtime.files"
local plain = require "perf.runtime.plain"
local printable = require("perf.escape").terminal
local recorded_command = require "perf.report.recorded_command"

---@class perf.Source
---@field name string "HOST:PATH", and unique in its report
---@field path string
---@field id? string The same for every copy of the recording, and different for every other
---@field host? string
---@field command? string What was recorded
---@field events? string
---@field kernel? string
---@field arch? string
---@field time? integer In Unix seconds
---@field time_is_files? boolean The recording has no wall clock, so `time` is when its file was last written
---@field duration_ms? number
---@field samples? integer
---@field lost? integer
---@field selection? table<string, string> By flag. It is unknown in the results of version 0.1.
---@field analysed_by? integer For such a result, when its file was written
---@field fingerprint? string Of its own result, once that is merged: see lookalikes.lua

local sources = {}

local SELECTING = { "cpu", "comms", "pid", "tid", "dsos", "symbols", "time", "switch_on", "switch_off" }
local IDENTIFYING_BYTES = 1 << 20
local MOST_NAMED = 3
local LONGEST_CAPTION_TITLE = 60

---@param options table<string, any> Those of `perf.open`
---@return table<string, string>
local function selection_in(options)
  local selection = {}
  for _, key in ipairs(SELECTING) do
    if options[key] then selection["--" .. key:gsub("_", "-")] = tostring(options[key]) end
  end
  return selection
end

---The kernel numbers each event that it opens, and times each record in nanoseconds. So those tell a real recording
---from any other, however it is stored. One that no recorder made has only its bytes.
---@param session perf.Session
---@return string
local function identify(session)
  local header, counts = session.header, session:counts()
  local marks = { header.hostname or "", counts.first_time or "" }
  for _, event_type in ipairs(session.events) do
    marks[#marks + 1] = event_type.name .. " " .. table.concat(event_type.ids, " ")
  end
  marks[#marks + 1] = header.command_line and table.concat(header.command_line, " ")
    or files.peek(session.path, IDENTIFYING_BYTES)
  return core.strings.sha256(table.concat(marks, "\n")):sub(1, 32)
end

---@param path string
---@return integer? seconds
local function modified_at(path)
  local status = core.system.stat(path)
  return status and status.type == "file" and status.modified // 1000000000 or nil
end

---@param source { host: string?, path: string }
---@return string
local function plain_name(source)
  return source.host and source.host .. ":" .. source.path or source.path
end

---@param session perf.Session
---@param options? table<string, any> Those with which it was opened
---@return perf.Source
function sources.of(session, options)
  local header, counts, events = session.header, session:counts(), {}
  for i, event_type in ipairs(session.events) do events[i] = event_type.name end
  local clock = header.clock and header.clock.wall_ns ~= 0 and header.clock -- perf stat leaves it empty
  local modified = header.file and header.file.modified or modified_at(session.path)
  local source = {
    path = session.path,
    id = identify(session),
    host = header.hostname,
    command = recorded_command(session),
    events = table.concat(events, ", "),
    kernel = header.os_release,
    arch = header.arch,
    time = clock and clock.wall_ns // 1000000000 or modified,
    time_is_files = not clock and modified and true or nil,
    duration_ms = counts.first_time and (counts.last_time - counts.first_time) / 1e6,
    samples = counts.samples,
    lost = counts.lost,
    selection = selection_in(options or {}),
  }
  source.name = plain_name(source)
  return source
end

---A copy of a source, under a name that is not taken yet. It takes the name.
---@param source perf.Source
---@param taken table<string, integer> How many have each name
---@return perf.Source
function sources.renamed(source, taken)
  local copy, name = plain(source), plain_name(source)
  taken[name] = (taken[name] or 0) + 1
  copy.name = taken[name] > 1 and ("%s (%d)"):format(name, taken[name]) or name
  return copy
end

---A selection as it is typed.
---@param selection? table<string, string>
---@return string
function sources.selection_text(selection)
  local words = {}
  for flag, value in pairs(selection or {}) do words[#words + 1] = flag .. " " .. value end
  table.sort(words)
  return table.concat(words, " ")
end

---The different values that the sources have, up to a few.
---@param list perf.Source[]
---@param value_of fun(source: perf.Source): string?
---@return string?
local function distinct(list, value_of)
  local values, seen = {}, { [""] = true }
  for _, source in ipairs(list) do
    local value = value_of(source) or ""
    if not seen[value] then values[#values + 1], seen[value] = value, true end
  end
  local more = #values > MOST_NAMED and (" and %s more"):format(display.grouped(#values - MOST_NAMED)) or ""
  return values[1] and table.concat(values, ", ", 1, math.min(#values, MOST_NAMED)) .. more
end

---@param list perf.Source[]
---@return string?
function sources.names(list)
  return distinct(list, function(source) return source.name end)
end

---What was recorded, for a heading.
---@param list perf.Source[]
---@return string
function sources.title(list)
  if list[2] then
    local command = list[1].command
    for _, source in ipairs(list) do command = source.command == command and command or nil end
    return display.grouped(#list) .. " recordings" .. (command and " of " .. command or "")
  end
  return list[1] and (list[1].command or list[1].path) or ""
end

---When the recordings were made.
---@param list perf.Source[]
---@return string?
function sources.period(list)
  local first, last, mark = math.huge, -math.huge, ""
  for _, source in ipairs(list) do
    first, last = math.min(first, source.time or first), math.max(last, source.time or last)
    if source.time_is_files then mark = " (by file date)" end
  end
  if first > last then return nil end
  local from, to = display.date(first), display.date(last)
  return (from == to and from or from .. " to " .. to) .. mark
end

---What was recorded, where and when, in one line for a picture.
---@param list perf.Source[]
---@return string
function sources.caption(list)
  local title, parts = printable(sources.title(list)), {}
  local cut = utf8.offset(title, LONGEST_CAPTION_TITLE + 1)
  if cut and cut <= #title then title = title:sub(1, cut - 1) .. "…" end
  parts[#parts + 1] = (list[2] or list[1] and list[1].command) and title or nil
  parts[#parts + 1] = sources.period(list)
  parts[#parts + 1] = sources.names(list)
  return table.concat(parts, " · ")
end

---A line that states the selection, if there is one.
---@param list perf.Source[]
---@return string?
function sources.selection_line(list)
  local selected = distinct(list, function(source) return sources.selection_text(source.selection) end)
  return selected and "Selection: " .. selected
end

---The lines without which a report's figures would be misread: its selection, and its base.
---@param report { sources: perf.Source[], base: perf.Base|false|nil }
---@return string[]
function sources.conditions(report)
  local lines = { sources.selection_line(report.sources) }
  if report.base then table.insert(lines, "Compared with " .. (sources.names(report.base.sources) or "its base")) end
  return lines
end

---The lines for under a heading: where and when, and then the conditions.
---@param report { sources: perf.Source[], base: perf.Base|false|nil }
---@return string[]
function sources.describe(report)
  local list, facts, lines = report.sources, {}, sources.conditions(report)
  local only = not list[2] and list[1] or {}
  facts[#facts + 1] = sources.names(list)
  facts[#facts + 1] = sources.period(list)
  facts[#facts + 1] = only.duration_ms and display.quantity(only.duration_ms, "ms")
  if (only.samples or 0) > 0 then -- a recording of counts or of switches has none
    table.insert(facts, display.grouped(only.samples) .. (only.samples == 1 and " sample" or " samples"))
  end
  if facts[1] then table.insert(lines, 1, table.concat(facts, " · ")) end
  return lines
end

return sources
