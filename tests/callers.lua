local assert = require "luassert"
local workload = require "workload"

-- Asserts that there are samples in `leaf` (a pattern), and that every one has these callers, up to its root.
return function(weights, callers, leaf)
  leaf = leaf or "leaf"
  assert.is_true(workload.weight(weights, ";" .. leaf .. "$") > 0)
  for stack in pairs(weights) do
    if stack:find(";" .. leaf .. "$") then assert.matches(callers .. ";" .. leaf .. "$", stack) end
  end
end
