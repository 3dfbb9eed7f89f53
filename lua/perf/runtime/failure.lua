-- Errors that are the user's to mend, not the programmer's: one line, and no traceback.
local failure = {}

---@class perf.Failure
---@field message string
---@field status integer the exit status
local Failure = {
  __tostring = function(self) return self.message end,
}

---@param message string
---@param status? integer 1 if not given
---@return perf.Failure
function failure.new(message, status)
  return setmetatable({ message = message, status = status or 1 }, Failure)
end

---@param message string
function failure.raise(message)
  error(failure.new(message))
end

---@param message string
function failure.usage(message)
  error(failure.new(message, 2))
end

---Turns a call that returns `nil, message` into a failure.
---@generic T
---@param result? T
---@param message? string
---@return T
function failure.check(result, message)
  if not result then failure.raise(tostring(message)) end
  return result
end

---@param value any
---@return boolean
function failure.is(value)
  return getmetatable(value) == Failure
end

---What a protected call raised, without the place in our code that Lua has put before it.
---@param problem any
---@return string
function failure.reason(problem)
  return (tostring(problem):gsub("^[^\n]-%.lua:%d+: ", ""))
end

return failure
