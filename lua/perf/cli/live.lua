-- Keeps a running script's report on the terminal.
--
-- Like top, it draws over the ordinary screen and leaves no mode set between frames. So however the run ends, there
-- is nothing to restore.
local core = require "perf.core"
local display = require "perf.report.render.display"
local escape = require "perf.escape"

local live = {}

local REFRESH_SECONDS, FLUSH_SECONDS = 1, 0.1
local HOME, CLEAR_LINE, CLEAR_BELOW, NO_WRAP, WRAP = "\27[H", "\27[K", "\27[J", "\27[?7l", "\27[?7h"

---@param context perf.Context
---@return file*?
local function terminal_of(context)
  local screen = (context.output_path or context.format ~= "text") and io.stderr or context.output
  return os.getenv "TERM" ~= "dumb" and core.system.terminal(screen) and screen or nil
end

---@param context perf.Context
---@param seconds number since the start
---@return string
local function status_line(context, seconds)
  local counts = context.session and context.session:counts() or { samples = 0, lost = 0 }
  return ("%s: %.0f s, %s samples, %s lost. Ctrl-C ends with the whole report."):format(
    escape.terminal(context.name), seconds, display.grouped(counts.samples), display.grouped(counts.lost))
end

---Adds the lines of the report as it stands, as far as there is room. Warnings keep their place at the bottom.
---@param lines string[]
---@param report perf.Report
---@param rows integer
local function add_report(lines, report, rows)
  local warnings = math.min(#report.warnings, rows // 4)
  local text <close> = assert(io.tmpfile())
  report:render("text", text)
  text:seek "set"
  for line in text:lines() do
    if #lines >= rows - warnings then break end
    lines[#lines + 1] = line
  end
  for i = 1, warnings do lines[#lines + 1] = "warning: " .. escape.terminal(report.warnings[i]) end
end

---A line with escape sequences of its own is left for the terminal to cut.
---@param line string
---@param columns integer
---@return string
local function cut(line, columns)
  if line:find "\27" or core.strings.text_width(line) <= columns then return line end
  local width = 0
  for position, character in line:gmatch("()(" .. utf8.charpattern .. ")") do
    width = width + core.strings.text_width(character)
    if width >= columns then return line:sub(1, position - 1) .. "…" end
  end
  return line
end

---@param context perf.Context
---@param screen file*
local function show_reports(context, screen)
  local started, is_shown = core.timers.now(), false

  context:every(REFRESH_SECONDS, function()
    local columns, rows = core.system.terminal(screen)
    if not (columns and rows) or not context:listens_to "report" then return end
    local lines = { status_line(context, core.timers.now() - started), "" }
    if context.session then add_report(lines, context:report(), rows - 1) end
    for i, line in ipairs(lines) do lines[i] = cut(line, columns) end
    -- What was on the screen goes into the scrollback first.
    local room = is_shown and "" or ("\n"):rep(rows)
    local frame = CLEAR_LINE .. table.concat(lines, "\n" .. CLEAR_LINE) .. "\n"
    screen:write(room .. HOME .. NO_WRAP .. frame .. WRAP .. CLEAR_BELOW):flush()
    is_shown = true
  end)

  -- Ahead of the script's own handlers, which may print.
  table.insert(context.listeners, 1, {
    what = "end",
    call = function()
      -- In two steps: some terminals keep a screen that is cleared at once in their scrollback.
      if is_shown then screen:write(HOME, CLEAR_LINE, "\n", CLEAR_BELOW, HOME):flush() end
    end,
  })
end

---@param context perf.Context of a script that is loaded, and has not begun
function live.attach(context)
  context:every(FLUSH_SECONDS, function() context.output:flush() end)
  local screen = terminal_of(context)
  if screen then show_reports(context, screen) end
end

return live
