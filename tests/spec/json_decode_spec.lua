local support = require "support"

local function run(code)
  local recording = support.data "recordings/spin-mixed.data"
  return support.lines(support.lua('local json = require "perf.json" ' .. code, recording))
end

describe("json.decode", function()
  it("reads every kind of value", function()
    assert.same({
      '{"a":[9223372036854775807,-9223372036854775808,-0.5,100.0,true,false],"b":{},"c":[]}',
      "true",
    }, run [==[
      print(json.encode(json.decode('\u{FEFF} {"a": [9223372036854775807,-9223372036854775808, -0.5,1E+2,true,false],'
        .. '\r\n\t"b":{ },"c":[ ],"d":null} ')))
      print(json.decode [["\"\\\/\b\f\n\r\t\u00e9\ud83d\ude00\ud83d\u0041\ude00\u0000日"]]
        == '"\\/\b\f\n\r\té😀\u{FFFD}A\u{FFFD}\0日')]==])
  end)

  it("reads back whatever json.encode writes", function()
    assert.same({ "same" }, run [[
      math.randomseed(5)
      local function any(depth)
        local kind, members = math.random(depth > 3 and 3 or 5), {}
        if kind == 1 then return math.random(0) end
        if kind == 2 then return math.random() * 10.0 ^ math.random(-200, 200) end
        if kind == 3 then return utf8.char(math.random(0, 127), math.random(0xd7ff), math.random(0xe000, 0x10ffff)) end
        for i = 1, math.random(0, 4) do members[kind == 4 and i or "k" .. i] = any(depth + 1) end
        return kind == 4 and members or json.object(members)
      end
      for _ = 1, 2000 do
        local text = json.encode(any(1))
        assert(json.encode(json.decode(text)) == text, text)
      end
      print "same"]])
  end)

  it("says what is wrong, and where", function()
    assert.same({
      "a value is expected, at byte 1", "',' or ']' is expected, at byte 3", "a value is expected, at byte 4",
      "a string is expected, at byte 2", "':' is expected, at byte 5", "a string does not end, at byte 3",
      "a string has an unknown escape, at byte 3", "\\u needs four hexadecimal digits, at byte 5",
      "a value is expected, at byte 1", "more follows the value, at byte 2", "it is nested too deeply, at byte 202",
    }, run [[
      for _, text in ipairs { "", "[1", "[1,]", "{a}", '{"a"}', '"a', '"\\', '"\\u1"', "1e", "1\0", ("["):rep(1e5) } do
        print((select(2, json.decode(text))))
      end]])
  end)
end)
