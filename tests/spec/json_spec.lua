local dkjson = require "dkjson"
local support = require "support"

local function run(code)
  local modules = 'local json, escape = require "perf.json", require "perf.escape" '
  return support.lua(modules .. code, support.data "recordings/spin-mixed.data")
end

describe("perf.json", function()
  it("writes exact integers, floats that stay floats, and sorted keys", function()
    assert.same({
      "[9223372036854775807,-9223372036854775808,0,2.0,-0.000001,1e+300,null,null]",
      '{"3":true,"a":[],"b":{},"c":{"1":null}}',
      '{"z":1,"missing":null,"a":"x"}',
    }, support.lines(run [[
      print(json.encode { math.maxinteger, math.mininteger, 0, 2.0, -1e-6, 1e300, 0 / 0, 1 / 0 })
      print(json.encode { c = json.object { json.null }, b = json.object {}, a = {}, [3] = true })
      print(json.encode({ a = "x", z = 1, other = 2 }, { "z", "missing", "a" }))]]))
  end)

  it("writes floats that read back as they were", function()
    local lines = support.lines(run [[
      math.randomseed(3)
      for _ = 1, 2000 do
        for _, x in ipairs { math.random(-10 ^ 15, 10 ^ 15) / 1e6, math.random() * 10.0 ^ math.random(-30, 30) } do
          print(("%a"):format(x), json.encode(x))
        end
      end]])
    assert.equal(4000, #lines)
    for _, line in ipairs(lines) do
      local exact, written = line:match "(.*)\t(.*)"
      assert.equal(tonumber(exact), (dkjson.decode(written)))
    end
  end)

  it("makes valid UTF-8 of any bytes, and changes none that is valid", function()
    local lines = support.lines(run [[
      math.randomseed(4)
      for _ = 1, 2000 do
        local parts = {}
        for i = 1, 4 do
          parts[i] = math.random(6) == 1 and string.char(math.random(0, 255))
            or utf8.char(math.random(0, (1 << math.random(5, 21)) - 1))
        end
        local text = table.concat(parts)
        print(json.encode { { text:byte(1, -1) }, text, escape.terminal(text), escape.html(text) })
      end]])
    assert.equal(2000, #lines)
    for _, line in ipairs(lines) do
      assert.truthy(utf8.len(line))
      assert.is_nil(line:find "[<%c]")
      local bytes, text, terminal, html = table.unpack((dkjson.decode(line)))
      local original = string.char(table.unpack(bytes))
      assert.equal(utf8.len(original) ~= nil, original == text)
      assert.is_nil(terminal:find "%c" or terminal:find "\xc2[\x80-\x9f]" or html:find "[<>\"'\0-\8]")
    end
  end)

  it("escapes a byte in the same way wherever it stands in a string", function()
    assert.equal("0 differ\n", run [[
      local differing = 0
      for byte = 0, 255 do
        local alone = json.encode(string.char(byte)):sub(2, -2)
        for before = 0, 17 do
          for _, after in ipairs { 0, 1, 7, 8 } do
            local head, tail = ("a"):rep(before), ("~"):rep(after)
            local whole = json.encode(head .. string.char(byte) .. tail)
            if whole ~= '"' .. head .. alone .. tail .. '"' then differing = differing + 1 end
          end
        end
      end
      print(differing .. " differ")]])
  end)

  it("takes a table with an element 1 for an array, whatever else it has", function()
    assert.same({ "[5]", '{"2":5,"a":[]}' }, support.lines(run [[
      local late = { name = "x", [true] = 0 }
      late[1] = 5
      print(json.encode(late))
      print(json.encode { [2] = 5, a = {} })]]))
  end)

  it("can be used by a finalizer that runs in the middle of it", function()
    assert.equal("true\n", run [[
      local object = {}
      for i = 1, 5000 do object[("long key "):rep(9) .. i] = i end
      local expected, again = json.encode(object), {}
      function again.__gc()
        json.encode { a = 1 }
        setmetatable({}, again)
      end
      setmetatable({}, again)
      local is_same = true
      for _ = 1, 10 do is_same = is_same and json.encode(object) == expected end
      print(is_same)]])
  end)

  it("refuses what JSON cannot hold, and goes on working", function()
    assert.same({
      "the table contains itself, or is nested too deeply for JSON",
      "JSON has no form for a function",
      "JSON has no form for a key that is a boolean",
      "[1]",
    }, support.lines(run [[
      local loop = {}
      loop.loop = loop
      for _, value in ipairs { loop, { print }, { [true] = 1 }, { 1 } } do
        print((select(2, pcall(json.encode, value))))
      end]]))
  end)
end)
