-- The command line: picks the command, and turns whatever goes wrong into a message and an exit status.
local failure = require "perf.runtime.failure"

local SUBCOMMANDS = { record = true, report = true, merge = true }

---perf runs a script as `perf script report NAME`. Our `report` takes recordings and folders.
---@param words string[]
---@return boolean
local function is_perfs_report(words)
  if words[1] ~= "report" or not words[2] then return false end
  return words[2]:find "%.lua$" ~= nil
    or require("perf.shipped").has(words[2]) and not require("perf.core").system.stat(words[2])
end

---@param words string[]
---@param plugin? table
---@return integer? status
local function main(words, plugin)
  if plugin then return require "perf.cli.plugin"(words, plugin) end
  if is_perfs_report(words) then words[1] = "-s" end
  local command = SUBCOMMANDS[words[1]] and table.remove(words, 1) or "script"
  local status = require("perf.cli." .. command)(words)
  require("perf.runtime.output").open():commit() -- for what went straight to the standard output, such as the help
  return status
end

---@param words string[]
---@param plugin? table given when perf runs us: see perf.cli.plugin
---@return integer status
return function(words, plugin)
  local ok, result = xpcall(main, function(problem)
    return failure.is(problem) and problem or failure.new(debug.traceback(tostring(problem), 2))
  end, words, plugin)
  if ok then return result or 0 end
  ---@cast result any
  require("perf.cli.messages").say(failure.is(result) and result.message or tostring(result))
  return failure.is(result) and result.status or 1
end
