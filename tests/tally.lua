-- busted's plain output, closed by one line with the counts.
-- If ALLOWED_SKIPS names a file of patterns, a spec that skips for a reason that none matches fails the run.

local function is_allowed(reason, path)
  for pattern in io.lines(path) do
    if not pattern:find "^#" and reason:find(pattern) then return true end
  end
  return false
end

local function forbidden_skips(pendings)
  local path, count = os.getenv "ALLOWED_SKIPS", 0
  for _, skip in ipairs(path and pendings or {}) do
    if not is_allowed(tostring(skip.message), path) then
      print(("This spec may not skip: %s\n  %s"):format(skip.name, skip.message))
      count = count + 1
    end
  end
  return count
end

return function(options)
  local busted = require "busted"
  local handler = require "busted.outputHandlers.plainTerminal"(options)
  busted.subscribe({ "exit" }, function()
    local forbidden = forbidden_skips(handler.pendings)
    print(("%d passed, %d failed, %d skipped"):format(handler.successesCount,
      handler.failuresCount + handler.errorsCount + forbidden, handler.pendingsCount - forbidden))
    if forbidden > 0 then os.exit(1, true) end
    return nil, true
  end)
  return handler
end
