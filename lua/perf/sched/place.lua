-- Names the place in a program at which a stack waits.

local function is_system(frame)
  local dso = frame.dso or ""
  return frame.kernel or dso:find "/libc[.-]" or dso:find "/libpthread[.-]" or dso:find "/ld%-" or dso == "[vdso]"
end

---The program's innermost function and what it called in the C library; failing that, the system's.
---@param stack any a call path, or an empty table
---@return string?
return function(stack)
  if stack[1] and stack[1].python then return require("perf.gil.places").name_of(stack) end
  local frames = #stack > 0 and stack:frames() or {}
  for i, frame in ipairs(frames) do
    local callee = frames[i - 1]
    if frame.dso and not is_system(frame) then
      return callee and not callee.kernel and frame.name .. " > " .. callee.name or frame.name
    end
  end
  for _, frame in ipairs(frames) do
    if not frame.kernel then return frame.name end
  end
  for _, frame in ipairs(frames) do
    if frame.symbol and not frame.symbol:find "sched" then return frame.symbol end
  end
end
