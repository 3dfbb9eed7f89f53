local streams = require "streams"
local support = require "support"

-- The stock interpreter that runs these specs has Lua's own string library.
local function same_as_stock(code)
  local lines = {}
  assert(load(code, "case", "t", setmetatable({
    print = function(text) lines[#lines + 1] = text end,
  }, { __index = _G })))()
  assert.same(lines, support.lines(support.lua(code)))
end

describe("the string library", function()
  it("formats as Lua's own", function()
    same_as_stock [[
      math.randomseed(1)
      local function pick(...) return (select(math.random(select("#", ...)), ...)) end
      local function value()
        return pick(0, -0.0, 0.5, 2.5, -0.0004, 0.125, 1e10, 9999999999.9999, 5e-324, 1 / 0, math.mininteger, 3.0,
          math.random(-999, 999), math.random(0), math.random(-99999, 99999) / 8, (math.random() - 0.5) * 1e6,
          math.random(99999) / 1000, "", "text", "12", "a\0b", ("x"):rep(600), true)
      end
      local function conversion()
        return "%" .. pick("", "", "-", "0", "+", "00", "-0") .. pick("", "", "3", "12", "99", "100")
          .. pick("", "", ".", ".0", ".2", ".3", ".9", ".10") .. pick("d", "x", "f", "f", "s", "s", "g", "%", "")
      end
      for _ = 1, 20000 do
        local format = pick("", "a ", "%%") .. conversion() .. pick("", "|", conversion())
        local ok, text = pcall(string.format, format, value(), value())
        print(("%q"):format(ok and text or "an error"))
      end]]
  end)

  it("of a program that requires perf is left as it is", function()
    assert.equal("true\n", support.must({
      "env", "LD_PRELOAD=" .. support.sanitizer, "LUA_PATH=lua/?.lua;lua/?/init.lua;;",
      "LUA_CPATH=" .. support.build .. "/.libs/?.so;;",
      "lua5.4", "-e", 'local own = string.format require "perf" print(string.format == own)',
    }).stdout)
  end)

  it("finds as Lua's own", function()
    same_as_stock [[
      local texts = { "", "a", "ab", "abab", "b", "a\0b", "\0", "a.", ".", 12, 2, "aab", "\1\128a" }
      for before = 5, 18 do texts[#texts + 1] = ("a"):rep(before) .. "b\1\128a." .. ("b"):rep(before % 9) end
      for _, text in ipairs(texts) do
        for _, part in ipairs(texts) do
          local first, last = string.find(text, part, 1, true)
          print(("%s %s"):format(first, last))
        end
      end]]
  end)
end)

describe("io.write", function()
  it("writes as Lua's own, to the file that io.output names", function()
    local path = support.scratch() .. "/out"
    assert.equal("a-1|1.5x|true\n", support.lua(([[
      io.write("a", -1, "|"):write ""
      io.write(1.5, "x|")
      io.output(%q)
      io.write("elsewhere", 2)
      io.close()
      print(not pcall(io.write, "closed"))]]):format(path)))
    assert.equal("elsewhere2", support.read(path))
  end)
end)

describe("print and json.encode", function()
  local path = streams.write {
    { "cpu-clock", tid = 7, callchain = { "leaf", "main" } }, { "a:b", tid = 7, fields = { args = { 1, 2 }, id = 3 } },
  }

  it("give the content of fields", function()
    assert.equal('args=[1, 2] id=3\t[1, 2]\t{"args":[1,2],"id":3}\n', support.lua([[
      perf.on("a:b", function(e, f) print(f, tostring(f.args), require("perf.json").encode(f)) end)]], path))
  end)

  it("give the content of everything that a script is handed", function()
    local text = support.lua([[
      local function show(...)
        for _, value in ipairs { ... } do print(value, require("perf.json").encode(value)) end
      end
      function process_event(d) show(d, d.sample, d.callchain, d.callchain[1], d.sample.values, d.brstack) end
      perf.on("cpu-clock", function(e) show(e, e.callchain, e.frame, e.ips, e.type, e.type.attr) end)
      perf.on("end", function(session)
        show(session, session.events, session.header, session:counts(), session:thread(7), session:warnings(),
          session.events[2].fields, session.events[2].fields[1], perf.histogram())
      end)]], path)
    assert.is_nil(text:find ": 0x")
    assert.matches("[cpu-clock, a:b]", text, 1, true)
    assert.matches("sym={binding=%d end=%d+ name=leaf start=%d+}", text)
  end)

  it("show a table that contains itself", function()
    assert.equal("[1] self=...\n", support.lua "local t = { 1 } t.self = t print(t)")
  end)
end)
