local usage_of = require "perf.runtime.usage"

-- What the last statement's function does with its first parameter, such as "a(b) c!": ! where a value escapes.
local function usage(code)
  local chunk = assert(load(code))
  local function show(of_value)
    local keys = {}
    for key, of_key in pairs(of_value.keys) do
      keys[#keys + 1] = key .. (of_key.escapes and "!" or next(of_key.keys) and "(" .. show(of_key) .. ")" or "")
    end
    table.sort(keys)
    return of_value.escapes and "!" or table.concat(keys, " ")
  end
  return show(usage_of(chunk(), chunk)[1])
end

describe("the usage of a parameter", function()
  for code, expected in pairs {
    ["return function(e) end"] = "",
    ["return function(e) return e.a + e.b end"] = "a! b!",
    ["return function(d) local s = d.sample return s.tid, d.sample.time end"] = "sample(tid! time!)",
    ["return function(d) local s = d.sample if s.tid then print(s) end end"] = "sample!",
    ["return function(e) local alias = e while X do X = alias.a end end"] = "a!",
    ["return function(e) e = {} print(e) end"] = "",
    ["return function(e) if X then e = {} end print(e) end"] = "!",
    ["return function(e) return function() end end"] = "!",
    ["local function who(_, e) return e.comm end return function(e) return who(e.tid, e) end"] = "comm! tid",
    ["local function down(e, n) return n > 0 and down(e, n - 1) or e.a end return function(e) down(e, 3) end"] = "a!",
    ["local function who() end function Swap() who = print end return function(e) who(e) end"] = "!",
    ["local who = print return function(e) who(e) end"] = "!",
  } do
    it(("is '%s' in: %s"):format(expected, code), function() assert.equal(expected, usage(code)) end)
  end
end)
